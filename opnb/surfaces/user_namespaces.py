"""Why Linux refuses the user namespaces that Chromium's sandbox and bubblewrap need, and the repair."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

from opnb.core.errors import SurfaceError

_PROC = Path("/proc")
# Each setting, which refuses them all at 0, and a value that allows them.
_SWITCHES = {"kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15000}


class NamespacesRefused(SurfaceError):
    """`cause` and `repair` are the two halves of its message."""

    cause = repair = ""


def refusal(failure: str, program: Path, name: str, alternative: str = "") -> NamespacesRefused | None:
    """The error for a `failure` of `program`, if a setting of this system explains it."""
    if not (found := _diagnose(program, name)):
        return None
    cause, repair = (
        f"{failure} It needs user namespaces, and {found[0]}",
        f"{found[1]}\n{alternative}".strip(),
    )
    error = NamespacesRefused(f"{cause} {repair}")
    error.cause, error.repair = cause, repair
    return error


def _diagnose(program: Path, name: str) -> tuple[str, str] | None:
    for setting, allowing in _SWITCHES.items():
        if _setting(setting) == "0":
            file = "/etc/sysctl.d/60-user-namespaces.conf"
            return (
                f"this system has them switched off ({setting} is 0).",
                "To switch them on (for a container, on its host), run:\n"
                f"  echo {setting}={allowing} | sudo tee {file} && sudo sysctl -p {file}",
            )
    # A container shows its host's AppArmor setting too, but cannot load a profile.
    if re.search(r"^Seccomp:\s*2", _read(_PROC / "self/status"), re.MULTILINE):
        return (
            "this process runs under a seccomp filter, as in a container, which usually forbids them.",
            "Start the container with a seccomp profile that allows clone, unshare and setns, or with "
            "--security-opt seccomp=unconfined. A Sandbox also needs --security-opt apparmor=unconfined "
            "--security-opt systempaths=unconfined.",
        )
    if _setting("kernel.apparmor_restrict_unprivileged_userns") == "1":
        path = re.sub(r'([][*?{}^"\\])', r"\\\1", str(program.resolve()))
        profile = f'abi <abi/4.0>, profile opnb-{name} "{path}" flags=(unconfined) {{ userns, }}'
        file = f"/etc/apparmor.d/opnb-{name}"
        return (
            "AppArmor allows them only to programs with a profile, as on Ubuntu 24.04 and later.",
            "To allow them to this one program, run:\n"
            f"  printf '%s\\n' {shlex.quote(profile)} | sudo tee {file} && sudo apparmor_parser -r {file}",
        )
    return None


def _setting(name: str) -> str:
    return _read(_PROC / "sys" / name.replace(".", "/")).strip()


def _read(path: Path) -> str:
    with suppress(OSError):
        return path.read_text("utf-8", "replace")
    return ""
