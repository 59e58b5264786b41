#include "print_backend.hpp"

bool suri_print_backend(bool is_default) { return print_backend<suri::BackendApi>(is_default); }
