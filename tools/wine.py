"""A Windows Python under Wine, with swarmprop cross-compiled for it by Zig's Clang."""

import zipfile
from pathlib import Path

VERSION = "3.13"
# Wine 8 lacks this function, which libraries written in Rust draw their seeds from.
RANDOM_BYTES = """
int SystemFunction036(void *, unsigned long);
__declspec(dllexport) int ProcessPrng(void *to, unsigned long long size) {
    return SystemFunction036(to, size) & 1;
}
"""
# Wine loses an empty message, which is how a pool wakes its own thread, and lacks CopyFile2.
EDITS = [
    ("concurrent/futures/process.py", b'send_bytes(b"")', b'send_bytes(b"1")'),
    ("site-packages/loky/process_executor.py", b'send_bytes(b"")', b'send_bytes(b"1")'),
    ("shutil.py", b'hasattr(_winapi, "CopyFile2")', b"False"),
]


class Windows:
    """The Python in ``folder``. ``run`` runs a command, and ``zig`` is a Python with ziglang."""

    def __init__(self, folder, run, zig):
        self.home, self.run = Path(folder).absolute() / "python", run
        self.packages = self.home / "Lib" / "site-packages"
        self.compiler = [zig, "-m", "ziglang", "cc", "-target", "x86_64-windows-gnu"]
        self.env = {
            "WINEPREFIX": str(self.home.with_name("wine")),
            "WINEDLLOVERRIDES": "ucrtbase=n,b",  # Microsoft's own C library
            "WINEDEBUG": "-all",
            "PYTHONPATH": "",
        }

    def create(self, project):
        """Install Python, and what the project and its tests depend on."""
        conda = ["--yes", "--platform", "win-64", "--channel", "conda-forge", f"python={VERSION}"]
        self.run("micromamba", "create", "--prefix", self.home, *conda)
        target = ["--python-platform", "windows", "--python-version", VERSION]
        needs = ["--only-binary", ":all:", "-r", project / "pyproject.toml", "--extra", "test"]
        self.run("uv", "pip", "install", "--target", self.packages, *target, *needs)
        self.work_around_wine()

    def work_around_wine(self):
        (self.home / "DLLs" / "_wmi.pyd").unlink(missing_ok=True)
        (source := self.home / "random.c").write_text(RANDOM_BYTES)
        library = self.home / "bcryptprimitives.dll"
        self.run(*self.compiler, "-O2", "-shared", source, "-ladvapi32", "-o", library)
        for name, old, new in EDITS:
            file = self.home / "Lib" / name
            file.write_bytes(file.read_bytes().replace(old, new))

    def build_settings(self):
        """Variables that make a Linux build of the wheel hold Windows libraries."""
        headers = [self.home / "include", self.packages / "numpy" / "_core" / "include"]
        library = self.home / "libs" / f"python{VERSION.replace('.', '')}.lib"
        return {
            "CC": " ".join(map(str, [*self.compiler, "-DMS_WIN64", *(f"-I{h}" for h in headers)])),
            "LDSHARED": " ".join(map(str, [*self.compiler, "-shared", library])),
        }

    def unpack(self, wheel):
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(self.packages)
        for library in (self.packages / "swarmprop").rglob("*.so"):
            library.replace(library.with_name(f"{library.name.partition('.')[0]}.pyd"))

    def python(self, *arguments, **options):
        return self.run("wine", self.home / "python.exe", *arguments, **self.env, **options)
