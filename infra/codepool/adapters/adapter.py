"""Runs Python code steps. Package codepool describes the protocol.

The process forks a child for each job, which evaluates each request in a new module.
"""

import base64
import dataclasses
import datetime
import decimal
import functools
import importlib
import json
import linecache
import math
import os
import signal
import sys
import time
import traceback
import types
import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import Any, BinaryIO, Self

DELIMITER, PROJECT_DIRECTORY, WORKING_DIRECTORY = sys.argv[1:]
# The exit status with which a child requests its replacement.
RESET_STATUS = 93
# These are imported before the fork, so that no job waits for them.
PRELOADED_MODULES = ("csv", "hashlib", "hmac", "re", "secrets", "string", "urllib.parse", "zoneinfo", "_strptime")
LIBRARY_PATHS = sys.path[1:]

# A datetime has no nanoseconds, so the text of each input that has some is kept by id.
precise_datetimes: dict[int, tuple[datetime.datetime, str]] = {}


class File(bytes):
    """The content of a file, with its name and content type."""

    name: str
    content_type: str

    def __new__(cls, content: bytes | str = b"", name: str = "", content_type: str = "") -> Self:
        file = super().__new__(cls, content.encode() if isinstance(content, str) else content)
        file.name, file.content_type = name, content_type
        return file


def decode_decimal(text: str) -> decimal.Decimal:
    # The default precision of 28 digits would round the sum or the product of long inputs.
    context = decimal.getcontext()
    context.prec = max(context.prec, 2 * len(text))
    return decimal.Decimal(text)


def decode_datetime(text: str) -> datetime.datetime:
    instant = datetime.datetime.fromisoformat(text)
    if text[19] == "." and text[20:27].isdigit():
        precise_datetimes[id(instant)] = instant, text
    return instant


def decode_file(text: str) -> File:
    name, content_type, content = map(base64.b64decode, text.split(":"))
    return File(content, name.decode(), content_type.decode())


DECODERS: dict[str, Callable[[str], Any]] = {
    "string": str,
    "integer": int,
    "decimal": decode_decimal,
    "date": datetime.date.fromisoformat,
    "datetime": decode_datetime,
    "binary": base64.b64decode,
    "file": decode_file,
}


def decode_value(value: Any) -> Any:
    if isinstance(value, str) and value.startswith("~"):
        tag, _, text = value[1:].partition(":")
        return DECODERS[tag](text)
    if isinstance(value, dict):
        return {name: decode_value(field) for name, field in value.items()}
    if isinstance(value, list):
        return [decode_value(item) for item in value]
    return value


def encode_base64(content: bytes | bytearray | memoryview) -> str:
    return base64.b64encode(content).decode()


def encode_mapping(mapping: Mapping[Any, Any]) -> dict[str, Any] | str:
    encoded = {str(name): encode_value(field) for name, field in mapping.items()}
    return encoded if len(encoded) == len(mapping) else "~invalid:two of its keys are the same text"


def encode_value(value: Any) -> Any:
    match value:
        case str():
            return "~string:" + value if value.startswith("~") else value
        case None | int():
            return value
        case float() if math.isfinite(value):
            return value
        case float() | decimal.Decimal():
            return f"~decimal:{value}"
        case dict() | Mapping():
            return encode_mapping(value)
        case datetime.datetime():
            return "~datetime:" + precise_datetimes.get(id(value), (value, value.isoformat()))[1]
        case datetime.date():
            return "~date:" + value.isoformat()
        case File():
            return "~file:" + ":".join(map(encode_base64, (value.name.encode(), value.content_type.encode(), value)))
        case bytes() | bytearray() | memoryview():
            return "~binary:" + encode_base64(value)
        case uuid.UUID():
            return str(value)
        case _ if hasattr(value, "tolist"):  # a NumPy scalar or array
            return encode_value(value.tolist())
        case _ if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return encode_mapping(dataclasses.asdict(value))
        case Iterable() if not hasattr(value, "columns"):  # a DataFrame would yield only its column names
            return [encode_value(item) for item in value]
    return f"~invalid:Tadka has no value for the Python type {type(value).__name__}"


@functools.cache
def compile_source(source: str, path: str) -> types.CodeType:
    return compile(source, path, "exec")


def run_request(request: dict[str, Any], path: str) -> Any:
    # Tracebacks quote the plan's source, which may differ from the file's.
    linecache.cache[path] = (0, None, request["source"].split("\n"), path)
    compiled = compile_source(request["source"], path)
    if request["check"]:
        return None
    os.chdir(WORKING_DIRECTORY)
    if os.environ["TZ"] != request["zone"] and hasattr(time, "tzset"):
        os.environ["TZ"] = request["zone"]
        time.tzset()
    sys.path[:] = [os.path.dirname(path), *LIBRARY_PATHS, PROJECT_DIRECTORY]
    decimal.setcontext(decimal.Context())
    precise_datetimes.clear()
    module = sys.modules["tadka_step"] = types.ModuleType("tadka_step")
    vars(module).update(__file__=path, File=File)
    exec(compiled, vars(module))  # noqa: S102
    if not callable(getattr(module, "main", None)):
        raise TypeError("the code must define the function main(input)")
    return encode_value(module.main(decode_value(request["input"])))


def describe_exception(error: BaseException, path: str) -> dict[str, str | int]:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == path]
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename == path:
        lines, message = [error.lineno], error.msg
    elif lines:
        stack = error.__traceback__
        while stack and stack.tb_frame.f_code.co_filename == __file__:
            stack = stack.tb_next
        traceback.print_exception(type(error), error, stack)
    return {"class": type(error).__name__, "message": message, "line": (lines[-1] if lines else 0) or 0}


def send_frame(output: BinaryIO, kind: str, payload: str) -> None:
    data = payload.encode(errors="replace" if kind == "exception" else "surrogatepass")
    output.write(f"\n{DELIMITER} {kind} {len(data)}\n".encode() + data + DELIMITER.encode())
    output.flush()


def serve_job(requests: BinaryIO, output: BinaryIO) -> None:
    """Answers requests until a reset or the end of the input, and exits."""
    # The code may replace the functions of the json module.
    parse_json, format_json = json.JSONDecoder().decode, json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    send_frame(output, "ready", "")
    for line in requests:
        if line == b"\n":
            os._exit(RESET_STATUS)
        request = parse_json(line.decode())
        path = os.path.join(PROJECT_DIRECTORY, request["file"])
        try:
            kind, payload = "result", format_json(run_request(request, path))
        except BaseException as error:  # noqa: BLE001 (sys.exit fails the step too)
            kind, payload = "exception", format_json(describe_exception(error, path))
        send_frame(output, kind, payload)
    os._exit(0)


def main() -> None:
    requests, output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.set_int_max_str_digits(10_000)
    for name in PRELOADED_MODULES:
        importlib.import_module(name)
    while hasattr(os, "fork"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.killpg(0, signal.SIGTERM)  # ends the processes that the last job left
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        child_id = os.fork()
        if child_id == 0:
            break
        status = os.waitstatus_to_exitcode(os.waitpid(child_id, 0)[1])
        if status != RESET_STATUS:
            sys.exit(status if status >= 0 else 128 - status)
    serve_job(requests, output)


if __name__ == "__main__":
    main()
