// <complex.h>, <termios.h> and Xlib define these as macros, and suri or a vendor's library uses them as
// names. restore_macros.inc must follow.
#pragma push_macro("I")
#undef I
#pragma push_macro("complex")
#undef complex
#pragma push_macro("B0")
#undef B0
#pragma push_macro("Bool")
#undef Bool
#pragma push_macro("None")
#undef None
#pragma push_macro("Status")
#undef Status
#pragma push_macro("Success")
#undef Success
