"""Installs the project outside the checkout, then builds and serves with it.

python tests/try_installed.py          from a freshly built wheel
python tests/try_installed.py --git    from the checkout's last commit, by git URL
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ASK_OVER_GRPC = """
import sys
from alsobought.client import Client
print(Client(sys.argv[1]).similar("tea").items[0].item_id)
"""


def install(folder):
    if "--git" in sys.argv:
        source = f"git+{ROOT.as_uri()}"
    else:
        wheel = [sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT]
        subprocess.run(wheel, check=True, stdout=subprocess.DEVNULL)
        (source,) = folder.glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "env"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "env/bin/python", "install", "--quiet"]
    subprocess.run([*pip, "--no-compile", "-c", ROOT / "constraints.txt", source], check=True)
    return folder / "env/bin"


def build_and_serve(programs):
    lines = [f"u{user},{item}\n" for user in range(5) for item in ("tea", "cake")]
    Path("orders.csv").write_text("".join(["user_id,item_id\n", *lines]))
    subprocess.run([programs / "alsobought", "build", "orders.csv", "--store", "s"], check=True)
    ports = ["--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    serve = [programs / "alsobought", "serve", "--store", "s", *ports]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            announced = "".join(server.stdout.readline() for _ in range(3))
            grpc, http = re.findall(r"127\.0\.0\.1:\d+", announced)
            with urllib.request.urlopen(f"http://{http}/v1/similar?item_id=tea") as reply:
                assert json.load(reply)["items"][0]["item_id"] == "cake"
            with urllib.request.urlopen(f"http://{http}/console") as reply:
                assert b"<html" in reply.read()
            answer = subprocess.check_output([programs / "python", "-c", ASK_OVER_GRPC, grpc])
            assert answer.strip() == b"cake"
        finally:
            server.terminate()
    assert server.returncode == 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        build_and_serve(install(Path(scratch)))
    print("The installed package builds and serves.")
