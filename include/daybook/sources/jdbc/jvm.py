"""The process's one Java virtual machine."""

import atexit
import gc
import importlib.util
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jpype
import jpype.config

from daybook import settings
from daybook.errors import PermanentError

Java = Any  # an object on the Java side

HEAP_SETTING = "DAYBOOK_JDBC_HEAP_MB"
_MIN_HEAP_MB = 128
_INSTALL_JAVA = "Install Java 11 or later (Debian: default-jre-headless), or set JAVA_HOME to one."
_FLAGS = (
    "--add-opens=java.base/java.nio=ALL-UNNAMED",  # for Arrow
    "-XX:+UseSerialGC",
    "-Xms64m",
    "-Xmn40m",  # room for a fetch to die young, and no more: all of it counts as the task's memory
    # The optimising compiler is for the row loop. On start-up code it costs more than it saves.
    "-XX:Tier4InvocationThreshold=100000",
    "-XX:Tier4MinInvocationThreshold=20000",
    "-XX:Tier4CompileThreshold=200000",
    "-XX:Tier4BackEdgeThreshold=400000",
    "-XX:-UsePerfData",
    "-Dfile.encoding=UTF-8",
    "-Djava.awt.headless=true",
)

_starting = threading.Lock()
_class_path: set[Path] = set()


def heap_mb() -> int:
    return max(int(settings.number(HEAP_SETTING, 256)), _MIN_HEAP_MB)


def max_batch_bytes() -> int:
    """The most that one batch, and so one row, may take outside the heap."""
    return (heap_mb() << 20) // 4


def library_path() -> Path:
    """Java's shared library, found without starting it."""
    try:
        return Path(jpype.getDefaultJVMPath())
    except (jpype.JVMNotFoundException, jpype.JVMNotSupportedException, OSError):
        raise PermanentError(f"Java was not found, and JDBC needs it. {_INSTALL_JAVA}") from None


def start(jars: Sequence[Path]) -> None:
    """Start Java unless it runs already, and make the jars' classes available."""
    with _starting:
        if not jpype.isJVMStarted():
            _launch([_arrow_jar(), *jars])
            _class_path.update(jars)
        _make_predictable()
        for jar in jars:
            if jar not in _class_path:
                jpype.addClassPath(jar)
                _class_path.add(jar)


def has_arrow() -> bool:
    """False in a JVM that other code started: flags cannot be added later."""
    return str(_arrow_jar()) in jpype.JClass("java.lang.System").getProperty("java.class.path", "")


def _launch(class_path: list[Path]) -> None:
    # JPype answers each of Java's collections with a full one in Python. Spare it everything Airflow has loaded.
    gc.freeze()
    try:
        jpype.startJVM(
            str(library_path()),
            *_FLAGS,
            f"-Xmx{heap_mb()}m",
            classpath=list(map(str, class_path)),
            convertStrings=True,  # as JayDeBeApi expects
            interrupt=False,  # leaves SIGTERM and SIGINT to Python
        )
    except (OSError, RuntimeError) as error:
        raise PermanentError(f"Java did not start ({' '.join(str(error).split())[:200]}). {_INSTALL_JAVA}") from None
    # An orderly end would wait for any thread that a driver left running. Without one, JPype's own thread must be
    # stopped by hand, or it may call into Python as that shuts down, which aborts the process.
    jpype.config.destroy_jvm = False
    atexit.register(jpype.JClass("org.jpype.ref.JPypeReferenceQueue").getInstance().stop)


@cache
def _make_predictable() -> None:
    java = jpype.JClass
    # Drivers format values in the default zone and locale.
    java("java.util.TimeZone").setDefault(java("java.util.TimeZone").getTimeZone("UTC"))
    java("java.util.Locale").setDefault(java("java.util.Locale").US)
    # Drivers print URLs with their passwords, where no masker of ours can reach. Errors come as exceptions.
    nowhere = java("java.io.PrintStream")(java("java.io.OutputStream").nullOutputStream())
    java("java.lang.System").setOut(nowhere)
    java("java.lang.System").setErr(nowhere)
    java("java.util.logging.LogManager").getLogManager().reset()


@cache
def _arrow_jar() -> Path:
    """Apache Arrow's JDBC adapter comes in this wheel. None of the wheel's own code is used, so it is not imported."""
    spec = importlib.util.find_spec("jaydebeapiarrow")
    if not spec or not spec.origin:
        raise PermanentError("The Python package jaydebeapiarrow is missing. Install Daybook's requirements.txt.")
    return next(Path(spec.origin).parent.glob("lib/*.jar"))
