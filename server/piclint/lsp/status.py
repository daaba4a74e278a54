"""`piclint/status`: the build that was assumed for a document, and how much of it went unchecked."""

from piclint.lsp.documents import encodable
from piclint.lsp.session import Checked

STATUS = "piclint/status"


def status(uri: str, checked: Checked) -> dict[str, object]:
    report, builds = checked.report, checked.builds
    own = (entry for entry in report.unchecked if entry.path == checked.path)
    unchecked = [f"line {entry.line}: {entry.reason}" if entry.line else entry.reason for entry in own]
    return {
        "uri": uri,
        "targets": list(dict.fromkeys(build.target for build in builds)),
        "links": sorted({build.link.value for build in builds}),
        "assumed": sorted({part for build in builds for part in build.assumed} - {"pic"}),
        "configured": any(build.configured for build in builds),
        "statements": report.statements,
        "unchecked": [encodable(reason) for reason in (*map(str, report.errors), *unchecked)],
    }
