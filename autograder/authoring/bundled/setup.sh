#!/usr/bin/env bash
# Gradescope runs this once, to build the image. Every version is pinned to the one that
# `autograder build` proved the assignment with.
set -euo pipefail
umask 022 # students' code runs as another user, which must be able to read Python
cd /autograder/source
home=/opt/autograder

# The system's Python runs Gradescope's own harness, so it only unpacks uv into our folder.
export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
apt-get install -qq --no-install-recommends --no-upgrade ca-certificates libseccomp2 python3-pip
python3 -m pip install --quiet --no-deps --only-binary :all: --target "$home/uv" uv=={{ uv }}

# A release of uv fixes the build of Python, and its checksum.
export UV_PYTHON_INSTALL_DIR="$home/python" UV_NO_CACHE=1 UV_NO_CONFIG=1 UV_HTTP_TIMEOUT=300
uv="$home/uv/bin/uv"
"$uv" venv --managed-python --python {{ python }} --clear "$home/venv"

install() { "$uv" pip install --python "$home/venv/bin/python" --no-deps --compile-bytecode "$@"; }
{% if torch %}
install --default-index "${TORCH_INDEX:-https://download.pytorch.org/whl/cpu}" {{ torch }}
{% endif %}
install --requirement requirements.txt ./{{ wheel }}
chmod -R a+rX,go-w "$home"

# The image is built only if the solution earns here what it earned for the instructor.
chmod go-rwx /autograder
cd /
export PYTHONHASHSEED=0 OPENBLAS_NUM_THREADS=1
"$home/venv/bin/python" -Pu -m autograder.gradescope /autograder --prove
