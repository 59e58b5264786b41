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
template <int I, class T>
SURI_FN constexpr const auto& part_of(const T& whole) {
  if constexpr (AnyTuple<T>) {
    // Counts that differ are refused elsewhere, with a better message.
    return whole.template get<(I < part_count<T> ? I : 0)>();
  } else {
    return whole;
  }
}

template <int I, class T>
using PartOf = std::remove_cvref_t<decltype(detail::part_of<I>(std::declval<const T&>()))>;

template <class T, int Count>
concept SplitsInto = part_count<T> == Count || part_count<T> == 0;

template <class From, class To>
concept CastsTo = requires(const From& from) { static_cast<To>(from); };

template <class Op, class T>
concept Combines = requires(const Op& op, const T& value) { static_cast<T>(op(value, value)); };

template <int I, class T>
struct TuplePart {
  T value;
};

template <int I, class T>
SURI_FN constexpr T& tuple_part(TuplePart<I, T>& part) {
  return part.value;
}
template <int I, class T>
SURI_FN constexpr const T& tuple_part(const TuplePart<I, T>& part) {
  return part.value;
}

template <class Positions, class... Parts>
struct TupleParts;

template <int... I, class... Parts>
struct TupleParts<std::integer_sequence<int, I...>, Parts...> : TuplePart<I, Parts>... {
  template <class From>
  static constexpr bool converts =
      (... && CastsTo<PartOf<I, From>, Parts>);

  SURI_CALLS_ANY
  template <class From>
  SURI_FN static constexpr TupleParts converted(const From& from) {
    return {{static_cast<Parts>(detail::part_of<I>(from))}...};
  }

  template <class Op>
  static constexpr bool combines =
      (... && Combines<PartOf<I, Op>, Parts>);

  SURI_CALLS_ANY
  template <class Op, class Whole>
  SURI_FN static constexpr Whole combined(const Op& op, const Whole& a, const Whole& b) {
    return {static_cast<Parts>(detail::part_of<I>(op)(a.template get<I>(), b.template get<I>()))...};
  }

  SURI_CALLS_ANY
  [[nodiscard]] SURI_FN constexpr bool equals(const TupleParts& other) const {
    return (... && (detail::tuple_part<I>(*this) == detail::tuple_part<I>(other)));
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

  template <std::size_t I>
  [[nodiscard]] SURI_FN constexpr auto& get() {
    return detail::tuple_part<int{I}>(parts_);
  }
  template <std::size_t I>
  [[nodiscard]] SURI_FN constexpr const auto& get() const {
    return detail::tuple_part<int{I}>(parts_);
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

/// The rules of accumulator.hpp for each part. `Last` is the type that is made, where the caller knows it.
template <class Positions, class First, class... Others>
struct PartRules;

template <int... I, class First, class... Others>
struct PartRules<std::integer_sequence<int, I...>, First, Others...> {
  template <int Part>
  struct Of {
    static auto common() { return detail::common_of<PartOf<Part, First>, PartOf<Part, Others>...>(); }
    static auto reduced() { return detail::reduced_of<PartOf<Part, First>, PartOf<Part, Others>...>(); }
    static auto accumulator() {
      return detail::accumulator_of<PartOf<Part, First>, PartOf<Part, Others>...>();
    }
  };

  static auto common() { return std::type_identity<Tuple<typename decltype(Of<I>::common())::type...>>{}; }
  static auto reduced() { return std::type_identity<Tuple<typename decltype(Of<I>::reduced())::type...>>{}; }
  static auto accumulator() {
    return std::type_identity<Tuple<typename decltype(Of<I>::accumulator())::type...>>{};
  }

  using Last = typename decltype((..., std::type_identity<Others>{}))::type;

  static Slot<Last> identity() {
    auto identity = zeroed_slot<Last>();
    ((identity.value.template get<I>() = detail::identity_of<PartOf<I, Last>, PartOf<I, First>>().value), ...);
    return identity;
  }

  template <class Init>
  static Slot<Last> start(const Init& init) {
    static_assert(SplitsInto<Init, sizeof...(I)>, "the start value must have as many parts as the result");
    auto start = zeroed_slot<Last>();
    ((start.value.template get<I>() =
          detail::start_as<PartOf<I, Last>, PartOf<I, First>>(detail::part_of<I>(init)).value),
     ...);
    return start;
  }

  SURI_FN SURI_INLINE static Last with_one_nan(const Last& value) {
    return {detail::with_one_nan<PartOf<I, First>>(value.template get<I>())...};
  }

  SURI_FN SURI_INLINE static Last result(const First& value) {
    static_assert(SplitsInto<First, sizeof...(I)>, "the output must have as many parts as the values");
    return {detail::result_as<PartOf<I, Last>>(detail::part_of<I>(value))...};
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

  template <int... I>
  struct Totals<std::integer_sequence<int, I...>> : TuplePart<I, GroupedTotal<Parts, PartOf<I, Op>>>... {
    explicit Totals(const Op& op)
        : TuplePart<I, GroupedTotal<Parts, PartOf<I, Op>>>{
              GroupedTotal<Parts, PartOf<I, Op>>{detail::part_of<I>(op)}}... {}

    template <class Value>
    SURI_INLINE void add(const Value* values, Index count) {
      (detail::tuple_part<I>(*this).template add<512>(
           count, [&](Index i) -> const auto& { return detail::part_of<I>(values[i]); }, [](Index /*i*/) {}),
       ...);
    }

    SURI_INLINE Tuple<Parts...> finish() { return {detail::tuple_part<I>(*this).finish()...}; }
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

template <class... Parts>
struct std::tuple_size<suri::Tuple<Parts...>> : std::integral_constant<std::size_t, sizeof...(Parts)> {};

template <std::size_t I, class... Parts>
struct std::tuple_element<I, suri::Tuple<Parts...>> {
  using type = suri::detail::PartOf<int{I}, suri::Tuple<Parts...>>;
};
