// Several reductions or scans in one pass: a Tuple of values, and an operator for each part.
#pragma once

#include <suri/algorithm/reduce.hpp>
#include <utility>

namespace suri {

template <class... Parts>
class Tuple;
template <class... Ops>
struct Elementwise;

namespace detail {

template <class... Parts>
inline constexpr int part_count<Tuple<Parts...>> = sizeof...(Parts);
template <class... Ops>
inline constexpr int part_count<Elementwise<Ops...>> = sizeof...(Ops);
template <class... Ops>
inline constexpr bool is_built_in<Elementwise<Ops...>> = (... && SuppliedOperator<Ops>);

/// Anything that has no parts stands for each of them.
template <int Part, class T>
SURI_FN constexpr const auto& part_of(const T& whole) {
  if constexpr (AnyTuple<T>) {
    // Counts that differ are refused elsewhere, with a better message.
    return whole.template get<(Part < part_count<T> ? Part : 0)>();
  } else {
    return whole;
  }
}

template <int Part, class T>
using PartOf = std::remove_cvref_t<decltype(detail::part_of<Part>(std::declval<const T&>()))>;

template <class T, int Count>
concept SplitsInto = part_count<T> == Count || part_count<T> == 0;

template <class From, class To>
concept CastsTo = requires(const From& from) { static_cast<To>(from); };

template <class Op, class T>
concept Combines = requires(const Op& op, const T& value) { static_cast<T>(op(value, value)); };

template <int Part, class T>
struct TuplePart {
  T value;
};

template <int Part, class T>
SURI_FN constexpr T& tuple_part(TuplePart<Part, T>& part) {
  return part.value;
}
template <int Part, class T>
SURI_FN constexpr const T& tuple_part(const TuplePart<Part, T>& part) {
  return part.value;
}

template <class Positions, class... Parts>
struct TupleParts;

template <int... Part, class... Parts>
struct TupleParts<std::integer_sequence<int, Part...>, Parts...> : TuplePart<Part, Parts>... {
  template <class From>
  static constexpr bool converts = (... && CastsTo<PartOf<Part, From>, Parts>);

  SURI_CALLS_ANY
  template <class From>
  SURI_FN static constexpr TupleParts converted(const From& from) {
    return {{static_cast<Parts>(detail::part_of<Part>(from))}...};
  }

  template <class Op>
  static constexpr bool combines = (... && Combines<PartOf<Part, Op>, Parts>);

  SURI_CALLS_ANY
  template <class Op, class Whole>
  SURI_FN static constexpr Whole combined(const Op& op, const Whole& a, const Whole& b) {
    return {static_cast<Parts>(detail::part_of<Part>(op)(a.template get<Part>(), b.template get<Part>()))...};
  }

  SURI_CALLS_ANY
  [[nodiscard]] SURI_FN constexpr bool equals(const TupleParts& other) const {
    return (... && (detail::tuple_part<Part>(*this) == detail::tuple_part<Part>(other)));
  }
};

template <class... Parts>
using PartsOf = TupleParts<std::make_integer_sequence<int, sizeof...(Parts)>, Parts...>;

}  // namespace detail

/// A few values that kernels can copy, with structured bindings.
template <class... Parts>
class Tuple {
  using Stored = detail::PartsOf<Parts...>;

 public:
  Tuple() = default;
  SURI_FN constexpr Tuple(const Parts&... parts) : parts_{{parts}...} {}  // NOLINT(*-explicit-*)

  /// Converts each part of another tuple, or one value to every part.
  template <detail::SplitsInto<sizeof...(Parts)> From>
    requires(Stored::template converts<From>)
  SURI_FN constexpr explicit Tuple(const From& from) : parts_{Stored::converted(from)} {}

  template <std::size_t Part>
  [[nodiscard]] SURI_FN constexpr auto& get() {
    return detail::tuple_part<int{Part}>(parts_);
  }
  template <std::size_t Part>
  [[nodiscard]] SURI_FN constexpr const auto& get() const {
    return detail::tuple_part<int{Part}>(parts_);
  }

  [[nodiscard]] SURI_FN constexpr bool operator==(const Tuple& other) const {
    return parts_.equals(other.parts_);
  }

 private:
  Stored parts_;
};

template <class... Parts>
inline constexpr bool is_device_copyable<Tuple<Parts...>> = (... && DeviceCopyable<Parts>);

/// Adds part by part, so that `plus` serves for several sums.
template <class... Parts>
  requires(detail::PartsOf<Parts...>::template combines<Plus>)
SURI_FN constexpr Tuple<Parts...> operator+(const Tuple<Parts...>& a, const Tuple<Parts...>& b) {
  return detail::PartsOf<Parts...>::combined(Plus{}, a, b);
}

template <class... Ops>
struct Elementwise : private Tuple<Ops...> {
  SURI_FN constexpr explicit Elementwise(const Ops&... ops) : Tuple<Ops...>{ops...} {}

  using Tuple<Ops...>::get;

  template <class... Parts>
    requires(sizeof...(Parts) == sizeof...(Ops) &&
             detail::PartsOf<Parts...>::template combines<Tuple<Ops...>>)
  SURI_FN constexpr Tuple<Parts...> operator()(const Tuple<Parts...>& a, const Tuple<Parts...>& b) const {
    return detail::PartsOf<Parts...>::combined(*this, a, b);
  }
};

/// An operator on tuples that combines each part with an operator of its own.
template <std::copy_constructible... Ops>
SURI_FN constexpr Elementwise<Ops...> elementwise(const Ops&... ops) {
  return Elementwise<Ops...>{ops...};
}

namespace detail {

/// The rules of running_type.hpp for each part. `Last` is the type that is made, where the caller knows it.
template <class Positions, class First, class... Others>
struct PartRules;

template <int... Part, class First, class... Others>
struct PartRules<std::integer_sequence<int, Part...>, First, Others...> {
  template <int Own>
  struct Of {
    static auto common() { return detail::common_of<PartOf<Own, First>, PartOf<Own, Others>...>(); }
    static auto reduced() { return detail::reduced_of<PartOf<Own, First>, PartOf<Own, Others>...>(); }
    static auto running_type() {
      return detail::running_type_of<PartOf<Own, First>, PartOf<Own, Others>...>();
    }
  };

  static auto common() { return std::type_identity<Tuple<typename decltype(Of<Part>::common())::type...>>{}; }
  static auto reduced() {
    return std::type_identity<Tuple<typename decltype(Of<Part>::reduced())::type...>>{};
  }
  static auto running_type() {
    return std::type_identity<Tuple<typename decltype(Of<Part>::running_type())::type...>>{};
  }

  using Last = typename decltype((..., std::type_identity<Others>{}))::type;

  static Slot<Last> identity() {
    auto identity = zeroed_slot<Last>();
    ((identity.value.template get<Part>() =
          detail::identity_of<PartOf<Part, Last>, PartOf<Part, First>>().value),
     ...);
    return identity;
  }

  template <class Init>
  static Slot<Last> start(const Init& init, bool is_alone) {
    static_assert(SplitsInto<Init, sizeof...(Part)>, "the start value must have as many parts as the result");
    auto start = zeroed_slot<Last>();
    ((start.value.template get<Part>() =
          detail::start_as<PartOf<Part, Last>, PartOf<Part, First>>(detail::part_of<Part>(init), is_alone)
              .value),
     ...);
    return start;
  }

  SURI_FN SURI_INLINE static Last with_one_nan(const Last& value) {
    return {detail::with_one_nan<PartOf<Part, First>>(value.template get<Part>())...};
  }

  SURI_FN SURI_INLINE static Last result(const First& value) {
    static_assert(SplitsInto<First, sizeof...(Part)>, "the output must have as many parts as the values");
    return {detail::result_as<PartOf<Part, Last>>(detail::part_of<Part>(value))...};
  }
};

template <class... Types>
constexpr int last_part_count() {
  int count = 0;
  return ((count = AnyTuple<Types> ? part_count<Types> : count), ...);
}

template <class... Types>
struct PartByPart : PartRules<std::make_integer_sequence<int, last_part_count<Types...>()>, Types...> {};

/// A CPU totals each part by itself, since tuples that lie side by side do not suit its vectors.
template <class... Parts, class Op>
  requires(AnyTuple<Op> || Same<Op, Plus>)
class GroupedTotal<Tuple<Parts...>, Op> {
  template <class Positions>
  struct Totals;

  template <int... Part>
  struct Totals<std::integer_sequence<int, Part...>>
      : TuplePart<Part, GroupedTotal<Parts, PartOf<Part, Op>>>... {
    explicit Totals(const Op& op)
        : TuplePart<Part, GroupedTotal<Parts, PartOf<Part, Op>>>{
              GroupedTotal<Parts, PartOf<Part, Op>>{detail::part_of<Part>(op)}}... {}

    template <class Value>
    SURI_INLINE void add(const Value* values, Index count) {
      (detail::tuple_part<Part>(*this).template add<512>(
           count, [&](Index i) -> const auto& { return detail::part_of<Part>(values[i]); },
           [](Index /*i*/) {}),
       ...);
    }

    SURI_INLINE Tuple<Parts...> finish() { return {detail::tuple_part<Part>(*this).finish()...}; }
  };

 public:
  explicit GroupedTotal(const Op& op) : totals_{op} {}

  template <int Line, class F, class Prefetch>
  SURI_INLINE void add(Index count, const F& at, const Prefetch& prefetch) {
    using Value = std::decay_t<decltype(at(0))>;
    constexpr Index batch = sizeof(Value) <= 32 ? 256 : 16;
    Slot<Value[std::size_t{batch}]> values;
    for (Index done = 0; done < count; done += batch) {
      const Index length = suri::min(count - done, batch);
      for (Index i = 0; i < length; i += Line) prefetch(done + i);
      SURI_INDEPENDENT_LOOP
      for (Index i = 0; i < length; ++i) values.value[i] = at(done + i);
      totals_.add(values.value, length);
    }
  }

  SURI_INLINE Tuple<Parts...> finish() { return totals_.finish(); }

 private:
  Totals<std::make_integer_sequence<int, sizeof...(Parts)>> totals_;
};

}  // namespace detail
}  // namespace suri

// NOLINTBEGIN(*-std-namespace-modification)
template <class... Parts>
struct std::tuple_size<suri::Tuple<Parts...>> : std::integral_constant<std::size_t, sizeof...(Parts)> {};

template <std::size_t Part, class... Parts>
struct std::tuple_element<Part, suri::Tuple<Parts...>> {
  using type = suri::detail::PartOf<int{Part}, suri::Tuple<Parts...>>;
};
// NOLINTEND(*-std-namespace-modification)
