// Undoes hide_macros.inc.
#pragma pop_macro("I")
#pragma pop_macro("complex")
#pragma pop_macro("B0")
#pragma pop_macro("Bool")
#pragma pop_macro("None")
#pragma pop_macro("Status")
#pragma pop_macro("Success")
