// Whether boxes share a byte. That is whether a linear equation in their indices has a solution within
// bounds.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <queue>
#include <suri/base/box.hpp>
#include <utility>
#include <vector>

namespace suri::detail {
namespace {

/// The multiples of `step` from 0 to `last` times.
struct Term {
  Index step;
  Index last;
};

/// The sums of one multiple from each term. The steps are positive and ascend.
class Sums {
 public:
  static constexpr int capacity = 2 * Box::max_rank + 1;

  void add(Term term) noexcept {
    if (term.last == 0) return;
    int place = size_++;
    for (; place > 0 && terms_[place - 1].step > term.step; --place) terms_[place] = terms_[place - 1];
    terms_[place] = term;
  }

  /// Joins each term to a finer one whose multiples leave no gap between its own.
  void merge() noexcept {
    for (int fine = 0; fine < size_; ++fine) {
      for (int coarse = fine + 1; coarse < size_; ++coarse) {
        Term& term = terms_[fine];
        const Term other = terms_[coarse];
        if (other.step > (term.last + 1) * term.step) break;
        if (other.step % term.step != 0) continue;
        term.last += other.step / term.step * other.last;
        remove(coarse--);
      }
    }
  }

  void remove(int place) noexcept {
    for (--size_; place < size_; ++place) terms_[place] = terms_[place + 1];
  }

  [[nodiscard]] Sums part(int first, int end) const noexcept {
    Sums part;
    for (int i = first; i < end; ++i) part.add(terms_[i]);
    return part;
  }

  [[nodiscard]] int size() const noexcept { return size_; }
  [[nodiscard]] const Term& operator[](int place) const noexcept { return terms_[place]; }

  [[nodiscard]] Index largest() const noexcept {
    Index sum = 0;
    for (int i = 0; i < size_; ++i) sum += terms_[i].step * terms_[i].last;
    return sum;
  }

 private:
  std::array<Term, capacity> terms_{};
  int size_ = 0;
};

/// `count` numbers from `first` on, `step` apart.
struct Candidates {
  Index first;
  Index count;
  Index step = 1;
};

/// The x from 0 to below `modulus` with a·x = b in that modulus. `a` has no factor in common with it.
Index divide_modulo(Index b, Index a, Index modulus) noexcept {
  Index inverse = 0;
  Index next_inverse = 1;
  for (Index rest = modulus, next_rest = a % modulus; next_rest != 0;) {
    inverse = std::exchange(next_inverse, inverse - rest / next_rest * next_inverse);
    rest = std::exchange(next_rest, rest % next_rest);
  }
  __extension__ using Wide = __int128;
  return static_cast<Index>(Wide{b} * (inverse + modulus) % modulus);
}

/// The multiples of a term that leave of `total` what the others, with sums up to `others`, can make up.
Candidates within_reach(Term term, Index total, Index others) noexcept {
  const Index first = total > others ? divide_up(total - others, term.step) : 0;
  return {first, std::min(term.last, total / term.step) - first + 1};
}

/// Those of them that leave a multiple of `divisor`, the greatest common divisor of the others' steps.
Candidates leaving_multiple(Candidates all, Index step, Index total, Index divisor) noexcept {
  const Index common = std::gcd(step, divisor);
  if (all.count <= 0 || total % common != 0) return {0, 0};
  const Index period = divisor / common;
  const Index skipped = divide_modulo((total - all.first * step) / common, step / common, period);
  return {all.first + skipped, skipped < all.count ? divide_up(all.count - skipped, period) : 0, period};
}

std::optional<bool> is_sum(Index total, const Sums& sums, Index& budget) noexcept;

/// The same for fine and coarse terms, where the coarse steps are multiples of `divisor`. The fine terms must
/// make up the remainder, so the two are searched apart.
// NOLINTNEXTLINE(misc-no-recursion)
std::optional<bool> is_sum_of_both(Index total, const Sums& fine, const Sums& coarse, Index divisor,
                                   Index& budget) noexcept {
  for (Index part = total % divisor; part <= fine.largest(); part += divisor) {
    std::optional<bool> answer = is_sum(part, fine, budget);
    if (answer == true) answer = is_sum(total - part, coarse, budget);
    if (answer != false) return answer;
  }
  return false;
}

/// Whether `total` is one of the sums. It tries the term with the fewest candidates first. Each try takes one
/// from the budget, and there is no answer if that runs out.
std::optional<bool> is_sum(Index total, const Sums& sums, Index& budget) noexcept {  // NOLINT(*-recursion)
  const Index largest = sums.largest();
  if (total < 0 || total > largest) return false;
  if (sums.size() <= 1) return total == 0 || total % sums[0].step == 0;
  if (--budget < 0) return std::nullopt;

  const auto reach_of = [&](int i) {
    return within_reach(sums[i], total, largest - sums[i].step * sums[i].last);
  };
  int chosen = sums.size() - 1;
  Candidates fewest = reach_of(chosen);
  // Where strides nest, the largest has few enough. Parts of one array have a divisor in each of its strides.
  Index fine_largest = largest;
  Index coarse_divisor = 0;
  for (int i = sums.size() - 1; i > 0 && fewest.count > 2; --i) {
    fine_largest -= sums[i].step * sums[i].last;
    coarse_divisor = std::gcd(coarse_divisor, sums[i].step);
    if (fine_largest / 2 < coarse_divisor)
      return is_sum_of_both(total, sums.part(0, i), sums.part(i, sums.size()), coarse_divisor, budget);
  }
  for (int i = 0; i < sums.size() && fewest.count > 2; ++i) {
    Index divisor = 0;
    for (int other = 0; other < sums.size() && divisor != 1; ++other) {
      if (other != i) divisor = std::gcd(divisor, sums[other].step);
    }
    const Candidates candidates = leaving_multiple(reach_of(i), sums[i].step, total, divisor);
    if (candidates.count >= fewest.count) continue;
    fewest = candidates;
    chosen = i;
  }

  Sums others = sums;
  others.remove(chosen);
  for (Index i = 0; i < fewest.count; ++i) {
    // From the middle, where the others have the most ways to make up the rest.
    const Index multiple = fewest.first + (i + fewest.count / 2) % fewest.count * fewest.step;
    const std::optional<bool> answer = is_sum(total - multiple * sums[chosen].step, others, budget);
    if (answer != false) return answer;
  }
  return false;
}

/// The offsets of a simplified box's elements in ascending order, by merging the rows of its longest
/// dimension.
class AscendingOffsets {
 public:
  AscendingOffsets(const Box& box, Index start) {
    const Index* extents = &box.extents[0];
    const auto longest = static_cast<int>(std::max_element(extents, extents + Box::max_rank) - extents);
    stride_ = box.strides[longest];
    std::vector<Row> rows{{start, start + (box.extents[longest] - 1) * stride_}};
    for (int d = 0; d < box.rank; ++d) {
      if (d == longest) continue;
      const std::size_t before = rows.size();
      for (std::size_t i = 0; i < before * static_cast<std::size_t>(box.extents[d] - 1); ++i)
        rows.emplace_back(rows[i].first + box.strides[d], rows[i].second + box.strides[d]);
    }
    rows_ = Rows{{}, std::move(rows)};
  }

  [[nodiscard]] bool empty() const noexcept { return rows_.empty(); }
  [[nodiscard]] Index front() const noexcept { return rows_.top().first; }

  void pop() {
    const auto [next, last] = rows_.top();
    rows_.pop();
    if (next < last) rows_.emplace(next + stride_, last);
  }

 private:
  /// The offsets of its next element and of its last.
  using Row = std::pair<Index, Index>;
  using Rows = std::priority_queue<Row, std::vector<Row>, std::greater<>>;

  Rows rows_;
  Index stride_;
};

bool overlap_by_merging(const Box& a, const Box& b, Index offset) {
  AscendingOffsets of_a{a, 0};
  AscendingOffsets of_b{b, offset};
  while (!of_a.empty() && !of_b.empty()) {
    if (of_a.front() + a.element_bytes <= of_b.front()) {
      of_a.pop();
    } else if (of_b.front() + b.element_bytes <= of_a.front()) {
      of_b.pop();
    } else {
      return true;
    }
  }
  return false;
}

}  // namespace

bool overlap(const Box& a, const Box& b) {
  const Index span_a = a.span_bytes();
  const Index span_b = b.span_bytes();
  const auto offset = static_cast<Index>(reinterpret_cast<std::uintptr_t>(b.lowest()) -
                                         reinterpret_cast<std::uintptr_t>(a.lowest()));
  if (span_a == 0 || span_b == 0 || offset >= span_a || -offset >= span_b) return false;
  const Box simple_a = simplified(a);
  const Box simple_b = simplified(b);

  // A byte of `a` counted from its start, and one of `b` counted from its end, add up to a fixed total if
  // they are the same.
  Sums sums;
  sums.add({1, simple_a.element_bytes + simple_b.element_bytes - 2});
  for (const Box* box : {&simple_a, &simple_b}) {
    for (int d = 0; d < box->rank; ++d) sums.add({box->strides[d], box->extents[d] - 1});
  }
  sums.merge();
  // The search takes a few tries for all but contrived strides. For those it could take one for each pair of
  // elements, so it stops when it has cost about as much as a look at each element.
  Index budget = 32 + simple_a.size() / 32 + simple_b.size() / 32;
  const std::optional<bool> answer = is_sum(offset + span_b - 1, sums, budget);
  return answer ? *answer : overlap_by_merging(simple_a, simple_b, offset);
}

bool overlaps_itself(const Box& box) {
  if (box.size() == 0) return false;
  // The first test finds strides of zero, which simplifying drops.
  const Box simple = simplified(box);
  if (simple.bytes() != box.bytes() || box.bytes() > box.span_bytes()) return true;

  // Two elements differ first in some dimension. Moved along it, one of them lies in its first slice.
  Box slice{simple.data, simple.element_bytes};
  for (int d = simple.rank - 1; d >= 0; --d) {
    Box others = slice;
    others.data += simple.strides[d];
    others.extents[others.rank] = simple.extents[d] - 1;
    others.strides[others.rank++] = simple.strides[d];
    if (simple.strides[d] < slice.span_bytes() && overlap(slice, others)) return true;
    slice = others;
    slice.data = simple.data;
    ++slice.extents[slice.rank - 1];
  }
  return false;
}

}  // namespace suri::detail
