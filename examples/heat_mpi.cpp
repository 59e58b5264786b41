// The heat equation on several MPI ranks, each with a band of rows on its own device. Halos are
// exchanged while the interior computes. The result is checked against the one-rank result.
//
// usage: mpirun -n RANKS heat_mpi [size = 1024] [steps = 100] [halos = auto | pinned]
#include <mpi.h>
#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <stdexcept>
#include <string>
#include <suri/suri.hpp>
#include <utility>
#include <vector>

using suri::Index;
using Field = suri::View<double, 2>;
using ConstField = suri::View<const double, 2>;

/// The time step in units of the squared spacing.
constexpr double step = 0.2;

/// The scheme's exact solution for two sine modes, on `size` x `size` cells within cold edges.
struct Solution {
  Index size;
  int steps;

  [[nodiscard]] SURI_FN double at(Index y, Index x) const { return mode(y, x, 1) + mode(y, x, 14); }

  [[nodiscard]] SURI_FN double mode(Index y, Index x, double waves) const {
    const double angle = waves * std::numbers::pi / static_cast<double>(size + 1);
    return std::pow(1 + 4 * step * (std::cos(angle) - 1), static_cast<double>(steps)) *
           std::sin(angle * static_cast<double>(y)) * std::sin(angle * static_cast<double>(x));
  }

  SURI_FN void operator()(Index y, Index x, Index top, Field cells) const {
    cells(y, x) = at(top + y + 1, x + 1);
  }
};

/// `u` has one more cell than `result` on every side.
struct Diffuse {
  SURI_FN void operator()(Index y, Index x, ConstField u, Field result) const {
    const double centre = u(y + 1, x + 1);
    result(y, x) =
        centre + step * (u(y, x + 1) + u(y + 2, x + 1) + u(y + 1, x) + u(y + 1, x + 2) - 4 * centre);
  }
};

bool mpi_reaches_device_memory() {
#if defined(SURI_BACKEND_CUDA) && (defined(MPIX_CUDA_AWARE_SUPPORT) || defined(MPIX_GPU_SUPPORT_CUDA))
  return MPIX_Query_cuda_support() == 1;
#elif defined(SURI_BACKEND_HIP) && defined(MPIX_ROCM_AWARE_SUPPORT)
  return MPIX_Query_rocm_support() == 1;
#elif defined(SURI_BACKEND_HIP) && defined(MPIX_GPU_SUPPORT_HIP)
  return MPIX_Query_hip_support() == 1;
#else
  return !suri::DefaultApi::is_gpu;
#endif
}

suri::Device<> device_by_place_on_node() {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  int place = 0;
  MPI_Comm_rank(node, &place);
  MPI_Comm_free(&node);
  return place % std::max(suri::Device<>::count(), 1);
}

/// One rank's rows. Its fields have a halo row above and below, and a cold column on either side.
class Band {
 public:
  Band(MPI_Comm communicator, Index size, bool is_direct)
      : communicator_{communicator}, size_{size}, is_direct_{is_direct} {
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(communicator, &rank);
    MPI_Comm_size(communicator, &ranks);
    if (size < Index{2} * ranks) throw std::invalid_argument{"the size must be at least twice the ranks"};
    above_ = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    below_ = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
    top_ = size * rank / ranks;
    rows_ = size * (rank + 1) / ranks - top_;

    pinned_ = suri::HostBuffer<double, 2>{{4, size + 2}};
    std::fill(pinned_.begin(), pinned_.end(), 0.0);
    for (auto* field : {&now_, &next_}) {
      *field = suri::Buffer<double, 2>{interior_, {rows_ + 2, size + 2}};
      suri::fill(interior_, *field, 0.0);
    }
    suri::for_each(interior_, {rows_, size}, Solution{size, 0}, top_, now_.subview({1, 1}, {rows_, size}));
  }

  void advance() {
    // Each stream's next step reads rows that the other wrote in the last one.
    border_.wait_event(interior_.record_event());
    interior_.wait_event(border_.record_event());
    diffuse(interior_, 2, rows_ - 2);
    exchange_halos();
    diffuse(border_, 1, 1);
    diffuse(border_, rows_, 1);
    std::swap(now_, next_);
  }

  [[nodiscard]] Index top() const { return top_; }

  [[nodiscard]] std::vector<double> download() const {
    std::vector<double> cells(rows_ * size_);
    interior_.wait_event(border_.record_event());
    suri::copy(interior_, now_.subview({1, 1}, {rows_, size_}), cells);
    return cells;
  }

 private:
  // Each kernel gets only the rows that it touches, so the two streams never share what is written.
  void diffuse(suri::StreamRef<> stream, Index first, Index count) {
    suri::for_each(stream, {count, size_}, Diffuse{},
                   std::as_const(now_).subview({first - 1, 0}, {count + 2, size_ + 2}),
                   next_.subview({first, 1}, {count, size_}));
  }

  void exchange_halos() {
    const Field field = now_;
    if (is_direct_) {
      border_.synchronize();
      send_and_receive(field[1], field[rows_], field[0], field[rows_ + 1]);
      return;
    }
    const Field pinned = pinned_;
    suri::copy(border_, field[1], pinned[0]);
    suri::copy(border_, field[rows_], pinned[1]);
    border_.synchronize();
    send_and_receive(pinned[0], pinned[1], pinned[2], pinned[3]);
    suri::copy(border_, pinned[2], field[0]);
    suri::copy(border_, pinned[3], field[rows_ + 1]);
  }

  /// MPI knows nothing of streams: no pending work may write the rows or use the halos.
  void send_and_receive(suri::View<const double> first, suri::View<const double> last,
                        suri::View<double> upper_halo, suri::View<double> lower_halo) const {
    const auto count = static_cast<int>(first.size());
    MPI_Sendrecv(first.data(), count, MPI_DOUBLE, above_, 0, lower_halo.data(), count, MPI_DOUBLE, below_, 0,
                 communicator_, MPI_STATUS_IGNORE);
    MPI_Sendrecv(last.data(), count, MPI_DOUBLE, below_, 0, upper_halo.data(), count, MPI_DOUBLE, above_, 0,
                 communicator_, MPI_STATUS_IGNORE);
  }

  MPI_Comm communicator_;
  Index size_;
  bool is_direct_;
  int above_ = MPI_PROC_NULL;
  int below_ = MPI_PROC_NULL;
  Index top_ = 0;
  Index rows_ = 0;
  suri::Stream<> interior_;
  suri::Stream<> border_{suri::Priority::high};
  suri::Buffer<double, 2> now_{suri::no_init};
  suri::Buffer<double, 2> next_{suri::no_init};
  suri::HostBuffer<double, 2> pinned_{suri::no_init};
};

bool solve(Index size, int steps, bool may_be_direct) {
  const suri::DeviceGuard guard{device_by_place_on_node()};
  const bool is_direct = may_be_direct && mpi_reaches_device_memory();
  Band band{MPI_COMM_WORLD, size, is_direct};
  for (int i = 0; i < steps; ++i) band.advance();
  const std::vector<double> cells = band.download();

  Band whole{MPI_COMM_SELF, size, is_direct};
  for (int i = 0; i < steps; ++i) whole.advance();
  const std::vector<double> alone = whole.download();

  long wrong = 0;
  for (Index i = 0; i < std::ssize(cells); ++i) {
    const Index cell = band.top() * size + i;
    const double exact = Solution{size, steps}.at(cell / size + 1, cell % size + 1);
    if (!(std::abs(cells[i] - alone[cell]) < 1e-14 && std::abs(cells[i] - exact) < 1e-9)) ++wrong;
  }
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  const auto device = suri::Device<>::current();
  std::printf("rows %ld to %ld on device %d (%s), %s halos: %s\n", band.top(),
              band.top() + std::ssize(cells) / size - 1, device.get(), device.properties().name,
              is_direct ? "direct" : "pinned", wrong == 0 ? "right" : "WRONG");
  return wrong == 0;
}

int main(int argc, char** argv) {
  // suri has threads, but only this one calls MPI.
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  bool is_right = false;
  try {
    const std::vector<std::string> words{argv + 1, argv + argc};
    const Index size = words.empty() ? 1024 : std::stoi(words[0]);
    const int steps = words.size() < 2 ? 100 : std::stoi(words[1]);
    const std::string halos = words.size() < 3 ? "auto" : words[2];
    if (steps < 1 || (halos != "auto" && halos != "pinned")) {
      throw std::invalid_argument{"the steps must be 1 or more, and the halos auto or pinned"};
    }
    is_right = solve(size, steps, halos == "auto");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "heat_mpi: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
  return is_right ? 0 : 1;
}
