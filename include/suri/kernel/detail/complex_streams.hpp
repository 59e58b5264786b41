// Reads and writes a Complex as std::complex is: "(real,imag)".
#pragma once

#include <iosfwd>
#include <suri/kernel/detail/complex_type.hpp>

namespace suri {

template <class Char, class Traits, class T>
std::basic_ostream<Char, Traits>& operator<<(std::basic_ostream<Char, Traits>& out, Complex<T> z) {
  return out << '(' << z.real() << ',' << z.imag() << ')';
}

/// Also takes "real" and "(real)".
template <class Char, class Traits, class T>
std::basic_istream<Char, Traits>& operator>>(std::basic_istream<Char, Traits>& in, Complex<T>& z) {
  T re = 0;
  T im = 0;
  Char next{};
  if (!(in >> next)) return in;
  if (next == in.widen('(')) {
    if (in >> re >> next && next == in.widen(',')) in >> im >> next;
    if (next != in.widen(')')) in.setstate(in.failbit);
  } else {
    in.putback(next) >> re;
  }
  if (in) z = {re, im};
  return in;
}

}  // namespace suri
