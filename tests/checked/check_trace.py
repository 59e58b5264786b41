"""Runs the scenes of trace_program.cpp with SURI_TRACE set, and reads the timelines strictly."""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

Event = dict[str, Any]
# The program, after its launcher if it has one.
COMMAND = sys.argv[1:]
del sys.argv[1:]


def end_of(span: Event) -> float:
    return round(span["ts"] + span["dur"], 3)


class Timeline(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def start(self, scene: str, trace: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([*COMMAND, scene], env={**os.environ, "SURI_TRACE": trace}, cwd=self.folder,
                              capture_output=True, text=True, timeout=120, check=False)

    def spans(self, scene: str) -> list[Event]:
        run = self.start(scene, "trace.%p.json")
        self.assertEqual(run.returncode, 0, run.stderr)
        # Debian's ROCm says this of any program that ends with a stream alive.
        self.warnings = re.sub(r"Warning: Resource leak detected.*\n", "", run.stderr)
        (file,) = self.folder.glob("trace.[0-9]*.json")
        events = json.loads(file.read_bytes().decode("utf-8"))
        self.rows = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
        return [event for event in events if event["ph"] == "X"]

    def test_each_stream_has_a_row_with_device_times(self) -> None:
        spans = {span["name"]: span for span in self.spans("two_streams")}
        self.assertEqual(self.warnings, "")
        self.assertEqual({name: self.rows[span["tid"]] for name, span in spans.items()},
                         {"sleep": "stream 1", "fill": "stream 1", "after the wait": "stream 2",
                          "graph launch": "stream 2", "outer": "thread 1", "inner": "thread 1"})
        self.assertGreaterEqual(spans["sleep"]["dur"], 19_900)
        self.assertGreaterEqual(spans["after the wait"]["ts"], end_of(spans["fill"]) - 5)
        self.assertGreaterEqual(spans["sleep"]["ts"], spans["outer"]["ts"])
        self.assertLessEqual(end_of(spans["inner"]), end_of(spans["outer"]))
        self.assertRegex(spans["fill"]["args"]["source"], r"trace_program\.cpp:\d+$")

    def test_any_label_gives_a_valid_file(self) -> None:
        names = [span["name"] for span in self.spans("odd_labels")]
        for label in ['"q" \\ %s\n\t\0 \xe9 \U0001f600', " ".join("\ufffd" * n for n in (2, 3, 4, 2)),
                      "".join(map(chr, range(128))) + "\ufffd" * 128, "x" * 1023 + "\ufffd"]:
            self.assertEqual(names.count(label), 2, label)

    def test_a_long_run_loses_nothing_and_keeps_spans_apart(self) -> None:
        spans = self.spans("many")
        self.assertEqual(len(spans), 20_000)
        self.assertTrue(all(end_of(first) <= second["ts"] for first, second in zip(spans, spans[1:])))

    def test_a_held_stream_neither_blocks_nor_loses_work_silently(self) -> None:
        fills = sum(span["name"] == "fill" for span in self.spans("held"))
        self.assertGreater(fills, 16_000)
        if fills < 20_000:
            self.assertIn(f"lacks {20_000 - fills} operations", self.warnings)

    def test_a_stream_that_its_events_cannot_outlive(self) -> None:
        (span,) = self.spans("vanishing_stream")
        self.assertGreaterEqual(span["dur"], 19_900)

    def test_a_crash_leaves_a_valid_file(self) -> None:
        self.assertGreater(len(self.spans("crash")), 1000)

    def test_a_bad_path_is_an_error(self) -> None:
        run = self.start("many", "missing/trace.json")
        self.assertEqual(run.returncode, 1)
        self.assertIn('SURI_TRACE names "missing/trace.json"', run.stderr)

    def test_an_empty_setting_writes_nothing(self) -> None:
        self.assertEqual(self.start("two_streams", "").returncode, 0)
        self.assertEqual(list(self.folder.iterdir()), [])


if __name__ == "__main__":
    probe = subprocess.run([*COMMAND, "odd_labels"], capture_output=True, text=True, check=False)
    if "there is no" in probe.stderr:
        sys.exit(probe.stderr)
    unittest.main()
