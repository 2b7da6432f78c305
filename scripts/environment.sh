# Sourced by the scripts beside it. Their environments live in ignored folders of the checkout.
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# Without cached bytecode, every start of arios compiles it again.
unset PYTHONDONTWRITEBYTECODE

find_python() {
  local name
  for name in "${PYTHON:-python3}" python3.13 python3.12 python3.11; do
    if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$name"
      return
    fi
  done
  echo "arios needs Python 3.11 or newer. Install it, or name it in \$PYTHON." >&2
  return 1
}

# use_environment NAME PIP_ARGUMENT...: installs into .cache/NAME when something has changed, and puts it first on PATH.
use_environment() {
  local folder="$checkout/.cache/$1" python wanted
  shift
  python=$(find_python)
  wanted="$("$python" -V) $checkout $* $(cksum <"$checkout/pyproject.toml")"
  if [ "$(cat "$folder/installed" 2>/dev/null)" != "$wanted" ]; then
    echo "Setting up ${folder#"$checkout"/} ..." >&2
    "$python" -m venv --clear "$folder"
    if ! "$folder/bin/pip" install --disable-pip-version-check "$@" >"$folder/pip.log" 2>&1; then
      tail -n 30 "$folder/pip.log" >&2
      return 1
    fi
    echo "$wanted" >"$folder/installed"
  fi
  PATH="$folder/bin:$PATH"
}
