"""`page` checks, with a real Chromium and a real Vite."""

import functools
import json
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

from arios.checkpoint.pages import visitor
from arios.checkpoint.pages.browsers import installed_browser
from arios.checkpoint.pages.source_maps import original_place
from arios.schema.checkpoint import Check
from tests.checkpoint.programs import needs_browser, write_certificate
from tests.support import PYTHON, free_port, mark

LATE = "<script>setTimeout(() => document.body.innerHTML = '<p id=a>Ket' + 'tle&nbsp;24</p>', 700)</script>"
FILES = {
    "broken.js": "let a = 1;\nlet = = 2;\n",
    "imports.js": "import './gone.js';\n",
    "style.css": "",
    "packed.js": "let a=1;null.x\n//# sourceMappingURL=packed.js.map",
    "packed.js.map": json.dumps({"version": 3, "sources": ["src/cart.ts"], "mappings": "AAAA,QAMA"}),
}


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    """Visits pages in one browser, since starting it is most of a check's cost."""
    folder = tmp_path_factory.mktemp("site")
    for name, text in FILES.items():
        (folder / name).write_text(text)
    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    site = f"http://127.0.0.1:{server.server_port}/"
    with server, sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=installed_browser(), args=["--disable-gpu"]).new_context()
        context.route("**/favicon.ico", lambda route: route.abort())  # which also turns the cache off

        def visit(html, path="", **keys):
            (folder / "index.html").write_text(f"<!doctype html><body>\n{html}")
            with context.new_page() as page:
                errors = visitor.Visitor(page, Check(page=site + path, **keys)).visit().errors
            return "\n".join(line for error in errors for line in error.lines()).replace(site, "/")

        yield visit
        server.shutdown()


@needs_browser
@pytest.mark.parametrize(
    ("html", "keys"),
    [
        (LATE, {"contains": "Kettle 24", "matches": r"Kettle \d+", "selector": "p#a"}),
        ("<img src=gone.png><script>console.error('only logged'); debugger; fetch('/gone')</script>", {}),
    ],
)
def test_a_sound_page_passes(visit, html, keys):
    assert visit(html, **keys) == ""


@needs_browser
@pytest.mark.usefixtures("project")  # so that --sample thins the table
@pytest.mark.parametrize(
    ("html", "keys", "expected"),
    [
        ("Kettle<script>\ntotl()</script>", {"contains": "Kettle"}, "totl is not defined\n    at /:3"),
        ("<script>setTimeout(async () => { throw new Error('late') }, 100)</script>", {}, "(in promise) Error: late"),
        ("<script src=broken.js></script>", {}, "SyntaxError: Unexpected token '='\n    at /broken.js:2"),
        ("<script src=packed.js></script>", {}, "at /src/cart.ts:7"),
        ("<script type=module src=imports.js></script>", {}, "/gone.js did not load: HTTP 404"),
        ("<script type=module src=style.css></script>", {}, "/style.css did not load: the browser refused it"),
        ("<p hidden>Kettle</p>", {"contains": "Kettle", "timeout": 2}, "does not contain 'Kettle'"),
        ("", {"selector": "p["}, "`selector` is not valid"),
        ("", {"path": "gone"}, "answered HTTP 404"),
    ],
)
def test_a_faulty_page_fails_with_the_error_and_its_place(visit, html, keys, expected):
    assert expected in visit(html, **keys)


@pytest.mark.parametrize("text", ["<html>", "[]", "{}", '{"mappings": "!"}', '{"mappings": "AAAA", "sources": []}'])
def test_what_is_no_source_map_gives_no_place(text):
    assert original_place(text, 0, 0) is None


@needs_browser
@pytest.mark.parametrize(
    ("last_line", "category", "words"),
    [
        ("cart.items!.pop();", "runtime_error", "Cannot read properties of undefined"),
        ("let = = 1;", "build_error", "Unexpected"),
    ],
)
def test_an_error_in_a_self_signed_vite_app_is_traced_to_its_typescript(
    project, node_modules, last_line, category, words
):
    port = free_port()
    write_certificate(project.path)
    project.write("vite.config.mjs", "export default { server: { https: { key: 'key.pem', cert: 'cert.pem' } } }")
    project.write("index.html", "<h1>Kettle</h1><script type=module src=/src/main.ts></script>")
    project.write("src/main.ts", "interface Cart {\n  items?: string[];\n}\n\nconst cart: Cart = {};\n" + last_line)
    url = f"https://localhost:{port}/"
    start = f"'{node_modules}/.bin/vite' --port {port} --strictPort"
    project.checkpoint(start_command=start, start_ready_url=url, checks=[{"page": url, "contains": "Kettle"}])
    result = project.arios("verify", "--json").json["checkpoints"][0]
    failure = result["failures"][0]
    assert (failure["file"], failure["line"], failure["category"]) == ("src/main.ts", 6, category)
    assert words in failure["message"]
    screenshot = result["checks"][1]["screenshot"]
    assert (project.report_dir / screenshot).read_bytes().startswith(b"\x89PNG")
    assert screenshot in (project.report_dir / "report.md").read_text()
    assert "data:image/png;base64,iVBOR" in project.arios("report", "--format", "html").stdout


@pytest.mark.long
@needs_browser
def test_a_page_that_shows_a_secret_has_no_screenshot(project):
    port = free_port()
    project.write(".env.test", "SHOP=k3J9xQ7mW2pL8vZ4\n")
    start = f'echo "key $SHOP" > index.html; {PYTHON} -m http.server --bind 127.0.0.1 {port}'
    checks = [{"page": f"http://127.0.0.1:{port}/", "contains": "key"}]
    project.checkpoint(env_file=".env.test", start_command=start, start_ready_port=port, checks=checks)
    check = project.arios("verify", "--json").json["checkpoints"][0]["checks"][1]
    log = (project.report_dir / check["log"]).read_text()
    assert (check["status"], check["screenshot"], "k3J9" in log) == ("passed", None, False)


@pytest.mark.long
@pytest.mark.parametrize(("browser", "code"), [("no-such-browser", 2), ("false", 1)])
def test_no_agent_is_paid_for_a_browser_that_cannot_start(project, browser, code):
    project.checkpoint(checks=[{"page": f"http://localhost:{free_port()}/"}])
    ran = project.arios("recover", "--agent-command", mark("agent"), env={"ARIOS_BROWSER": browser})
    assert (ran.code, project.trace()) == (code, [])
    assert "ARIOS_BROWSER" in ran.stdout + ran.stderr
