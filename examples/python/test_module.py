"""Tests suri_example with each array library. The build's examples/python must be on PYTHONPATH."""

import enum
import importlib
import subprocess
import sys
import unittest
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import suri_example
from numpy.typing import NDArray
from suri_example import axpy

Array = Any
Values = NDArray[np.float32]
# About a third of a second on a GPU.
SLOW_CYCLES = 600_000_000


def numbers(start: int = 0, shape: tuple[int, int] = (64, 96)) -> Values:
    return np.arange(start, start + shape[0] * shape[1], dtype=np.float32).reshape(shape)


class Relay:
    """An array whose `__dlpack__` gets other arguments than the consumer gave."""

    def __init__(self, array: Array, **replaced: object) -> None:
        self.array = array
        self.replaced = replaced

    def __dlpack_device__(self) -> object:
        return self.array.__dlpack_device__()

    def __dlpack__(self, **arguments: object) -> object:
        return self.array.__dlpack__(**(arguments | self.replaced))


class Legacy(Relay):
    """An array from before DLPack 1.0."""

    def __dlpack__(self, stream: int | None = None) -> object:  # type: ignore[override]
        return self.array.__dlpack__(stream=stream)


class Cases:
    """A namespace, so that unittest runs only the subclasses."""

    class AnyLibrary(unittest.TestCase):
        xp: ClassVar[Any]
        has_negative_strides = True
        # Python source that makes a matrix.
        source_of_matrix: ClassVar[str]

        def array(self, values: NDArray[Any]) -> Array:
            raise NotImplementedError

        def host(self, array: Array) -> Values:
            raise NotImplementedError

        def assert_holds(self, array: Array, expected: Values) -> None:
            np.testing.assert_array_equal(self.host(self.xp.from_dlpack(array)), expected, strict=True)

        def windows(self) -> dict[str, Callable[[Array], Array]]:
            windows: dict[str, Callable[[Array], Array]] = {
                "whole": lambda m: m,
                "sliced": lambda m: m[3:40:2, 5:90:3],
                "transposed": lambda m: m.T,
                "sliced and transposed": lambda m: m[1:, ::5].T,
                "one row": lambda m: m[7:8],
                "empty": lambda m: m[5:5],
            }
            if self.has_negative_strides:
                windows["reversed"] = lambda m: m[::-1, ::-1]
                windows["all at once"] = lambda m: m[50:2:-3, 1::4].T
            return windows

        def test_reads_any_window(self) -> None:
            x, y = self.array(numbers()), self.array(numbers(7))
            for name, window in self.windows().items():
                with self.subTest(name):
                    self.assert_holds(axpy(2, window(x), window(y)), window(2 * numbers() + numbers(7)))

        def test_writes_only_the_window(self) -> None:
            x = self.array(numbers())
            for name, window in self.windows().items():
                with self.subTest(name):
                    out, expected = self.array(numbers(1)), numbers(1)
                    axpy(2, window(x), window(x), out=window(out))
                    window(expected)[...] = 3 * window(numbers())
                    np.testing.assert_array_equal(self.host(out), expected)

        def test_reads_a_broadcast_row(self) -> None:
            row = self.xp.broadcast_to(self.array(numbers()[:1]), (64, 96))
            self.assert_holds(axpy(2, row, self.array(numbers())), 2 * numbers()[:1] + numbers())

        def test_shares_its_result_with_each_consumer(self) -> None:
            x = self.array(numbers())
            result = axpy(1, x, x)
            first, second = self.xp.from_dlpack(result), self.xp.from_dlpack(result)
            copied = self.xp.from_dlpack(Relay(result, copy=True))
            self.assert_holds(axpy(1, result, x), 3 * numbers())
            del result
            first[...] = x
            del first
            axpy(5, x, x)
            np.testing.assert_array_equal(self.host(second), numbers())
            np.testing.assert_array_equal(self.host(copied), 2 * numbers())

        def test_speaks_the_legacy_protocol(self) -> None:
            x = Legacy(self.array(numbers()))
            self.assert_holds(Legacy(axpy(1, x, x)), 2 * numbers())

        def test_refuses_bad_input_and_writes_nothing(self) -> None:
            x, out = self.array(numbers()), self.array(numbers(1))
            for cause, y in {
                "float64, not float32": self.array(numbers().astype(np.float64)),
                "int32, not float32": self.array(numbers().astype(np.int32)),
                "rank 1, not 2": x[0],
                "96, 64": x.T,
            }.items():
                with self.subTest(cause), self.assertRaisesRegex(ValueError, cause):
                    axpy(1, x, y, out=out)
            with self.assertRaisesRegex(TypeError, "DLPack"):
                axpy(1, x, [[1.0]], out=out)
            with self.assertRaisesRegex(BufferError, "another device"):
                axpy(1, x, x).__dlpack__(dl_device=(8, 0))
            np.testing.assert_array_equal(self.host(out), numbers(1))

        def test_exits_cleanly_with_work_pending(self) -> None:
            program = f"from suri_example import axpy\n{self.source_of_matrix}\nkept = axpy(1, x, x)\naxpy(2, x, x)"
            ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
            self.assertEqual((ended.returncode, ended.stderr), (0, ""))

    class GpuLibrary(AnyLibrary):
        module_name: ClassVar[str]

        @classmethod
        def setUpClass(cls) -> None:
            if not suri_example.has_gpu_backend:
                raise unittest.SkipTest("the module was built for the CPU")
            try:
                cls.xp = importlib.import_module(cls.module_name)
            except ImportError as error:
                raise unittest.SkipTest(str(error)) from error
            if not cls.xp.cuda.is_available():
                raise unittest.SkipTest("there is no GPU")

        def new_stream(self) -> Any:
            """One that does not wait for the default stream. `with` makes it current."""
            raise NotImplementedError

        def is_busy(self, stream: Any) -> bool:
            raise NotImplementedError

        def delay(self, cycles: int = SLOW_CYCLES) -> None:
            """Keeps the current stream busy."""
            raise NotImplementedError

        def bytes_in_use(self) -> int:
            raise NotImplementedError

        def settle(self) -> None:
            raise NotImplementedError

        def setUp(self) -> None:
            # Loading a kernel waits for the device, which would hide a missing hand-over.
            self.x, self.other = self.array(numbers()), self.array(numbers(9))
            self.delay(1)
            axpy(1, self.x, self.x)
            self.settle()
            suri_example.drain()

        def through_three_streams(self, producer: Callable[[Array], Array], consumer: Callable[[Array], Array]) -> Values:
            """A slow producer, then suri's kernel, then a consumer on another stream."""
            late, seen = self.array(numbers(1)), self.array(numbers(2))
            first, second = self.new_stream(), self.new_stream()
            self.settle()
            with first:
                self.delay()
                late[...] = self.x
                result = axpy(77, producer(late), producer(self.x))
            with second:
                seen[...] = self.xp.from_dlpack(consumer(result))
            self.assertTrue(self.is_busy(first), "the host has waited")
            self.settle()
            return self.host(seen)

        def test_follows_the_producer_and_holds_back_the_consumer(self) -> None:
            def unordered(array: Array) -> Relay:
                return Relay(array, stream=-1)

            expected = 78 * numbers()
            self.assertFalse(np.array_equal(self.through_three_streams(unordered, Relay), expected))
            np.testing.assert_array_equal(self.through_three_streams(Relay, Relay), expected)
            self.x[...] = self.other
            expected = 78 * numbers(9)
            self.assertFalse(np.array_equal(self.through_three_streams(Relay, unordered), expected))

        def test_keeps_inputs_that_are_dropped_at_once(self) -> None:
            slow, quick = self.new_stream(), self.new_stream()
            before = self.bytes_in_use()
            with quick:
                dropped = self.array(numbers(3))
            self.settle()
            with slow:
                self.delay()
                axpy(1, self.x, self.x)
            with quick:
                result = axpy(1, dropped, dropped)
                del dropped
                successor = self.xp.empty_like(self.x)
                successor[...] = self.other
            self.assertTrue(self.is_busy(slow), "the host has waited")
            self.assert_holds(result, 2 * numbers(3))
            del successor
            suri_example.drain()
            self.assertEqual(self.bytes_in_use(), before)

        def test_keeps_a_result_that_its_consumer_drops_at_once(self) -> None:
            slow, seen = self.new_stream(), self.array(numbers())
            self.settle()
            result = axpy(4, self.x, self.x)
            with slow:
                consumed = self.xp.from_dlpack(result)
                self.delay()
                seen[...] = consumed
            del result, consumed
            successors = [axpy(0, self.other, self.other) for _ in range(20)]
            self.assert_holds(successors[-1], numbers(9))
            self.assertTrue(self.is_busy(slow), "the host has waited")
            self.settle()
            np.testing.assert_array_equal(self.host(seen), 5 * numbers())

        def test_takes_each_special_stream_but_zero(self) -> None:
            result = axpy(1, self.x, self.x)
            for number in None, -1, 1, 2:
                result.__dlpack__(stream=number)
            with self.assertRaisesRegex(ValueError, "no stream 0"):
                result.__dlpack__(stream=0)

        def test_refuses_arrays_on_two_devices(self) -> None:
            with self.assertRaisesRegex(ValueError, "tensor is on CPU device"):
                axpy(1, self.x, numbers())
            with self.assertRaisesRegex(ValueError, "stream is on CPU device"):
                axpy(1, numbers(), self.x)


class NumPyTest(Cases.AnyLibrary):
    xp = np
    source_of_matrix = "import numpy\nx = numpy.ones((999, 999), 'float32')"

    def array(self, values: NDArray[Any]) -> Array:
        return values.copy()

    def host(self, array: Array) -> Values:
        return np.asarray(array)

    def test_refuses_to_write_a_read_only_array(self) -> None:
        x = numbers()
        x.flags.writeable = False
        self.assert_holds(axpy(1, x, x), 2 * numbers())
        with self.assertRaisesRegex(ValueError, "read-only"):
            axpy(1, x, x, out=x)

    def test_refuses_a_misaligned_array(self) -> None:
        x = np.zeros(17, np.uint8)[1:].view(np.float32).reshape(2, 2)
        with self.assertRaisesRegex(ValueError, "not aligned"):
            axpy(1, x, x)

    def test_refuses_to_write_through_strides_that_overlap(self) -> None:
        out = np.lib.stride_tricks.as_strided(numbers(), strides=(0, 4))
        with self.assertRaisesRegex(ValueError, "overlap"):
            axpy(1, numbers(), numbers(), out=out)

    def test_takes_a_device_type_that_is_an_enum(self) -> None:
        class WithEnum(Relay):
            def __dlpack_device__(self) -> object:
                return enum.IntEnum("DeviceType", {"CPU": 1})(1), 0

        self.assert_holds(axpy(1, WithEnum(numbers()), numbers()), 2 * numbers())

    def test_has_no_streams(self) -> None:
        with self.assertRaisesRegex(ValueError, "only None"):
            axpy(1, numbers(), numbers()).__dlpack__(stream=1)

    def test_lets_go_of_each_array_once(self) -> None:
        x, wrong = numbers(), np.zeros((2, 2))
        before = sys.getrefcount(x), sys.getrefcount(wrong)
        axpy(1, x, Legacy(x))
        with self.assertRaises(ValueError):
            axpy(1, x, wrong)
        self.assertEqual((sys.getrefcount(x), sys.getrefcount(wrong)), before)


class CuPyTest(Cases.GpuLibrary):
    module_name = "cupy"
    source_of_matrix = "import cupy\nx = cupy.zeros((9999, 9999), 'float32')"

    def array(self, values: NDArray[Any]) -> Array:
        return self.xp.asarray(values)

    def host(self, array: Array) -> Values:
        return np.asarray(array.get())

    def new_stream(self) -> Any:
        return self.xp.cuda.Stream(non_blocking=True)

    def is_busy(self, stream: Any) -> bool:
        return not stream.done

    def delay(self, cycles: int = SLOW_CYCLES) -> None:
        source = 'extern "C" __global__ void spin(long long n) { for (n += clock64(); clock64() < n;) {} }'
        self.xp.RawKernel(source, "spin")((1,), (1,), (np.int64(cycles),))

    def bytes_in_use(self) -> int:
        return int(self.xp.get_default_memory_pool().used_bytes())

    def settle(self) -> None:
        self.xp.cuda.Device().synchronize()

    def test_takes_managed_memory(self) -> None:
        with self.xp.cuda.using_allocator(self.xp.cuda.malloc_managed):
            managed = self.array(numbers())
        self.assert_holds(axpy(1, managed, self.x), 2 * numbers())


class PyTorchTest(Cases.GpuLibrary):
    module_name = "torch"
    has_negative_strides = False
    source_of_matrix = "import torch\nx = torch.zeros(9999, 9999, device='cuda')"

    def array(self, values: NDArray[Any]) -> Array:
        return self.xp.from_numpy(values).cuda()

    def host(self, array: Array) -> Values:
        return np.asarray(array.cpu())

    def new_stream(self) -> Any:
        return self.xp.cuda.Stream()

    def is_busy(self, stream: Any) -> bool:
        return not stream.query()

    def delay(self, cycles: int = SLOW_CYCLES) -> None:
        self.xp.cuda._sleep(cycles)

    def bytes_in_use(self) -> int:
        return int(self.xp.cuda.memory_allocated())

    def settle(self) -> None:
        self.xp.cuda.synchronize()

    def test_takes_host_tensors(self) -> None:
        plain = self.xp.from_numpy(numbers())
        self.assert_holds(axpy(1, plain, plain.pin_memory()), 2 * numbers())
        self.assert_holds(axpy(1, self.x, plain.pin_memory()), 2 * numbers())


if __name__ == "__main__":
    unittest.main()
