"""Compile every `.pyx` file; each names its own C kernels in a `# distutils: sources` line.

HESS_OPENMP=0 builds without OpenMP, HESS_SIMD=0 without run-time vector dispatch, and
HESS_DEBUG=1 with bounds checks.
"""

import copy
import os
import re
import tempfile
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

MAX_COMPILER_JOBS = 4
DEBUG = os.environ.get("HESS_DEBUG") == "1"
# Python's -fwrapv hinders vectorising. Vector arguments are always inlined, hence -Wno-psabi.
FLAGS = ["-O3", "-fopenmp-simd", "-fno-math-errno", "-fno-trapping-math", "-fno-wrapv"]
FLAGS += ["-Wno-psabi", "-g" if DEBUG else "-g0"]
MACROS = [("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")]
if os.environ.get("HESS_SIMD") == "0":
    MACROS.append(("HESS_NO_SIMD", "1"))
KERNEL_DEFINITION = re.compile(r"^HESS_KERNEL (?!static)[^(]*?(\w+)\(", re.MULTILINE)
OPENMP_PROBE = "#include <omp.h>\nint probe(void) { return omp_get_max_threads(); }"
KERNEL_PROBE = '#include "common/simd.h"\nHESS_KERNEL int probe(void) { return 0; }'


class BuildExtensions(build_ext):
    def run(self) -> None:
        self.parallel = self.parallel or min(os.cpu_count() or 1, MAX_COMPILER_JOBS)
        if self.inplace:  # otherwise `pip install -e` recompiles in a temporary directory
            self.build_lib = "build/inplace"
        super().run()

    def build_extensions(self) -> None:
        if os.environ.get("HESS_OPENMP") != "0" and self.build_probe(OPENMP_PROBE, "-fopenmp"):
            for extension in self.extensions:
                extension.extra_compile_args = [*extension.extra_compile_args, "-fopenmp"]
                extension.extra_link_args = [*extension.extra_link_args, "-fopenmp"]
        # Older Clang names a kernel's dispatcher NAME.ifunc, so other files cannot call NAME.
        if b"probe.ifunc" in self.build_probe(KERNEL_PROBE):
            for extension in self.extensions:
                sources = [Path(name) for name in extension.sources if name.startswith("csrc")]
                extension.extra_link_args = extension.extra_link_args + [
                    f"-Wl,--defsym={kernel}={kernel}.ifunc"
                    for source in sources
                    for kernel in KERNEL_DEFINITION.findall(source.read_text())
                ]
        super().build_extensions()

    def build_extension(self, extension: Extension) -> None:
        # Extensions that share a C file must not write its object file at the same time.
        builder = copy.copy(self)
        builder.build_temp = str(Path(self.build_temp, extension.name))
        build_ext.build_extension(builder, extension)

    def build_probe(self, code: str, *flags: str) -> bytes:
        """Return the object code, or nothing if `code` does not compile and link."""
        with tempfile.TemporaryDirectory() as build_directory:
            source = Path(build_directory, "probe.c")
            source.write_text(code)
            try:  # linked as an extension is, so that LDFLAGS count
                objects = self.compiler.compile(
                    [str(source)], build_directory, MACROS, ["csrc"], extra_postargs=[*flags]
                )
                self.compiler.link_shared_object(
                    objects, "probe.so", build_directory, extra_postargs=[*flags]
                )
            except (CompileError, LinkError):
                return b""
            return Path(objects[0]).read_bytes()


setup(
    cmdclass={"build_ext": BuildExtensions},
    ext_modules=cythonize(
        Extension(
            "*",
            ["hess/**/*.pyx"],
            include_dirs=["csrc", np.get_include()],
            library_dirs=[str(Path(np.__file__).parent / "random" / "lib")],
            libraries=["npyrandom", "m"],
            depends=sorted(str(header) for header in Path("csrc").rglob("*.h")),
            define_macros=MACROS,
            extra_compile_args=FLAGS,
        ),
        build_dir="build/cython-debug" if DEBUG else "build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": DEBUG,
            "initializedcheck": DEBUG,
            "wraparound": False,
            "cdivision": True,
        },
    ),
)
