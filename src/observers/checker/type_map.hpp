// Finds the part of an object that an offset lies in.
#pragma once

#include <suri/detail/type_layout.hpp>
#include <vector>

namespace suri::detail::checked {

/// A type's layout, with the offsets of an aggregate's members.
class TypeMap {
 public:
  /// A scalar, or a class that is not looked into.
  struct Leaf {
    std::size_t offset;
    const TypeLayout* layout;
  };

  static const TypeMap& of(const TypeLayout& layout);

  /// In an array of the type that takes `bytes`. Padding counts as more elements of the member before it.
  [[nodiscard]] Leaf leaf_at(std::size_t offset, std::size_t bytes) const noexcept;

 private:
  struct Part {
    std::size_t offset;
    const TypeMap* map;
  };

  explicit TypeMap(const TypeLayout& layout);

  const TypeLayout* layout_;
  std::vector<Part> members_;
};

}  // namespace suri::detail::checked
