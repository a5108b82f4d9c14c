"""Everything that a sandbox can see, as arguments to bubblewrap. docs/sandbox.md states the same."""

import os
import subprocess
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from importlib import resources
from pathlib import Path

from opnb.core.errors import BadArgument, SurfaceError
from opnb.core.files import PathLike, as_path
from opnb.surfaces import x11

HOME = "/home/sandbox"
RUN = "/run/opnb"
"""Where the sandbox sees, read-only, the folder that opnb prepares for it."""

SEARCH_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/games:/usr/games"
SYSTEM_PATHS = """
    usr bin sbin lib lib32 lib64 libx32
    etc/alternatives etc/ld.so.cache etc/ld.so.conf etc/ld.so.conf.d etc/localtime etc/timezone
    etc/os-release etc/locale.alias etc/mime.types etc/papersize etc/protocols etc/services
    etc/bash.bashrc etc/inputrc etc/shells etc/terminfo etc/vim
    etc/fonts etc/X11/app-defaults etc/gtk-* etc/glvnd etc/vulkan etc/drirc etc/dbus-1
    etc/ssl/certs etc/ssl/cert.pem etc/ssl/openssl.cnf etc/ca-certificates etc/pki/ca-trust etc/pki/tls/certs
    etc/crypto-policies etc/java* etc/python3* etc/perl etc/mono
    etc/chromium etc/chromium.d etc/firefox* etc/gimp etc/ImageMagick-* etc/libreoffice
    var/cache/fontconfig var/lib/libreoffice
""".split()  # noqa: SIM905
NETWORK_PATHS = ("/etc/resolv.conf", "/etc/hosts")

# xterm cannot set up its terminal as user 0 of a namespace.
_USER_ID = "1000"
_OWN_ETC_FILES = ("passwd", "group", "hosts", "machine-id", "asound.conf")
# Games refuse to start without a sound device, and GTK is slow on OpenGL without a GPU.
_TOOLKIT_SETTINGS = {
    "SDL_AUDIODRIVER": "dummy",
    "ALSOFT_DRIVERS": "null",
    "GSK_RENDERER": "cairo",
    "NO_AT_BRIDGE": "1",
    # There is no session bus, without which a GTK program's options would silently refuse to change.
    "GSETTINGS_BACKEND": "keyfile",
}
_NEVER_SHARED = ("/proc", "/sys", "/dev", "/run/user", RUN, HOME)


def shared_folders(share: PathLike | Iterable[PathLike]) -> list[Path]:
    """Check what the user wants to share, and make each path absolute."""
    paths = [share] if isinstance(share, str | os.PathLike) else list(share)
    folders = [Path(os.path.abspath(as_path(path))) for path in paths]  # noqa: PTH100
    for folder in folders:
        if not folder.is_dir():
            raise BadArgument(f"share lists folders, and {folder} is not one. Make it first.")
        # The temporary folder holds the cookie and the pipes of every sandbox.
        for closed in (*_NEVER_SHARED, x11.xvfb.SOCKETS, tempfile.gettempdir()):
            if Path(closed).resolve().is_relative_to(folder.resolve()):
                raise BadArgument(
                    f"Sharing {folder} would open {closed}, which the sandbox keeps private. "
                    "Share a narrower folder."
                )
    return folders


def write_system_files(folder: Path, xvfb: "x11.Xvfb") -> None:
    """Write the sandbox's own versions of /etc/passwd and the like."""
    files = {
        "passwd": f"sandbox:x:{_USER_ID}:{_USER_ID}:Sandbox:{HOME}:{_shell()}\n".encode(),
        "group": f"sandbox:x:{_USER_ID}:\n".encode(),
        "hosts": b"127.0.0.1 localhost sandbox\n::1 localhost\n",
        "asound.conf": b"pcm.!default { type null }\n",
        "machine-id": f"{uuid.uuid4().hex}\n".encode(),
        "authority": xvfb.authority_for("sandbox"),
        "openbox.xml": resources.files(__package__).joinpath("openbox.xml").read_bytes(),
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)


def arguments(folder: Path, xvfb: "x11.Xvfb", share: list[Path], network: bool) -> list[str]:
    # Programs try a display's abstract socket first, and give up if it is forbidden. Under this
    # number there is none.
    display = xvfb.number + x11.xvfb.DISPLAY_NUMBERS.stop
    environment = {
        "DISPLAY": f":{display}",
        "XAUTHORITY": f"{RUN}/authority",
        "HOME": HOME,
        "USER": "sandbox",
        "SHELL": _shell(),
        "PATH": SEARCH_PATH,
        "LANG": "C.UTF-8",
        "XDG_RUNTIME_DIR": f"/run/user/{_USER_ID}",
        **_TOOLKIT_SETTINGS,
    }
    here = Path.cwd()
    options = [
        ("--unshare-all", "--unshare-user", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
        ("--share-net",) if network else (),
        ("--uid", _USER_ID, "--gid", _USER_ID, "--hostname", "sandbox"),
        *_system_mounts(),
        *(("--ro-bind", folder / name, f"/etc/{name}") for name in _OWN_ETC_FILES),
        *(("--ro-bind-try", path, path) for path in NETWORK_PATHS if network),
        ("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--dir", "/var/tmp"),
        *(("--perms", "0700", "--dir", path) for path in (HOME, environment["XDG_RUNTIME_DIR"])),
        ("--dir", f"{HOME}/.config"),
        *_shared_mounts(share),
        ("--ro-bind", folder, RUN, "--ro-bind", xvfb.socket, x11.xvfb.SOCKETS / f"X{display}"),
        ("--chdir", here if any(here.is_relative_to(path.resolve()) for path in share) else HOME),
        *(("--setenv", name, value) for name, value in environment.items()),
    ]
    return [str(word) for option in options for word in option]


def _shell() -> str:
    return "/bin/bash" if Path("/bin/bash").exists() else "/bin/sh"


def _system_mounts() -> Iterator[tuple[PathLike, ...]]:
    mounted = []
    for path in (path for pattern in SYSTEM_PATHS for path in sorted(Path("/").glob(pattern))):
        if path.is_symlink():
            yield "--symlink", path.readlink(), path
        else:
            mounted.append(path)
            yield "--ro-bind", path, path
    # Under root, the sandbox's user owns every system file, whatever its number inside.
    if os.geteuid() == 0:
        yield from _hidden(mounted)


def _hidden(folders: list[Path]) -> Iterator[tuple[PathLike, ...]]:
    for path in _private_files(folders):
        if path.is_dir():
            yield "--tmpfs", path, "--remount-ro", path
        else:
            yield "--ro-bind", "/dev/null", path


def _private_files(folders: list[Path]) -> list[Path]:
    """What other users may not read."""
    closed = ["(", "!", "-perm", "-o=r", "-o", "-type", "d", "!", "-perm", "-o=x", ")"]
    command = ["find", *map(str, folders), "-ignore_readdir_race", *closed, "-prune", "-print0"]
    found = subprocess.run(command, capture_output=True, check=False)
    if found.returncode:
        raise SurfaceError(
            "The sandbox did not start, because root's private files could not be listed and hidden. "
            f"Run opnb as an ordinary user. find said:\n{found.stderr.decode(errors='replace')}"
        )
    return [Path(os.fsdecode(name)) for name in found.stdout.split(b"\0") if name]


def _shared_mounts(share: list[Path]) -> Iterator[tuple[PathLike, ...]]:
    real = sorted({folder.resolve() for folder in share})
    for folder in real:
        yield "--bind", folder, folder
    # A folder that was named through a link is also found under that name.
    for folder in sorted(set(share)):
        if not any(folder.is_relative_to(other) for other in real):
            yield "--bind", folder.resolve(), folder
