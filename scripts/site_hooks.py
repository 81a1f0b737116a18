"""Hooks for MkDocs. The pages are written for GitHub, and these make a site of them.

They add the README, the changelog and every other file outside docs/ that a page links to; typeset
formulas as MathML; and fill in the reference from the docstrings and the command line's help.
"""

import html
import os
import posixpath
import re
import subprocess
import sys
from pathlib import Path

import griffe
from latex2mathml.converter import convert
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, InclusionLevel
from pymdownx.slugs import slugify

ROOT = Path(__file__).resolve().parent.parent
ADDED_PAGES = {"README.md": "index.md", "CHANGELOG.md": "changelog.md"}
LANGUAGES = {".py": "python", ".yaml": "yaml", ".R": "r"}  # such a file is shown as a page
LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")
FIELD = re.compile(r"^(\w+(?:, \w+)*)\s+(.*(?:\n +.*)*)", re.MULTILINE)
SUBSCRIPT = re.compile(r"(?<![A-Za-z])([ΣσβγτθζΩZTGq])_([wij])(?![A-Za-z])")
PRIVATE_MEMBERS = {
    "Data": ["seen_by", "shared", "sample", "pairwise_sample"],
    "Dataset": ["checked"],
    "Fit": ["levels", "groups_at"],
    "Measure": ["averaged"],
    "Results": ["check_choices"],
    "Selection": ["disputes", "ranked", "tested"],
}
# A user gets these from a call, and never builds one.
RETURNED = {
    "Analysis",
    "Challenge",
    "Check",
    "Data",
    "Results",
    "Selection",
    "Sensitivity",
    "Table",
}


def on_config(config):
    config.mdx_configs["toc"]["slugify"] = slugify(case="lower")  # GitHub's anchors
    fence = {"name": "math", "class": "math", "format": _displayed}
    config.mdx_configs["pymdownx.superfences"] = {"custom_fences": [fence]}


def on_files(files, config):
    for source, name in ADDED_PAGES.items():
        files.append(File.generated(config, name, abs_src_path=str(ROOT / source)))
    pages = files.documentation_pages()
    linked = {_target(page, link) for page in pages for link in LINK.findall(page.content_string)}
    for path in sorted(linked - ADDED_PAGES.keys()):
        if not (ROOT / path).is_file():
            raise PluginError(f"a page links to {path}, which is not a file")
        if not path.startswith("docs/"):
            files.append(_outside(path, config))


def on_page_markdown(markdown, page, **_):
    if page.file.inclusion == InclusionLevel.NOT_IN_NAV:
        return markdown
    markdown = LINK.sub(lambda link: _place(_target(page.file, link[0])), markdown)
    markdown = re.sub(r"<!-- help:(.*?)-->", lambda found: _help(found[1].split()), markdown)
    return re.sub(r"<!-- docstrings:(.*?)-->", lambda found: _entries(found[1].split()), markdown)


def on_page_content(content, **_):
    content = re.sub(
        r"\$<code>([^<]*)</code>\$", lambda tex: convert(html.unescape(tex[1])), content
    )
    # Every other piece is code or a tag. In the rest, Σ_w gets a real subscript.
    pieces = re.split(r"(<code.*?</code>|<[^>]*>)", content, flags=re.DOTALL)
    pieces[::2] = [SUBSCRIPT.sub(r"\1<sub>\2</sub>", text) for text in pieces[::2]]
    return "".join(pieces)


def _displayed(source, *_, **__):
    return f"<div>{convert(source, display='block')}</div>"


def _target(page, link):
    """The path from the repository's root."""
    folder = "" if page.src_uri in ADDED_PAGES.values() else "docs"
    return posixpath.normpath(posixpath.join(folder, link))


def _place(path):
    """Where in the site that file is."""
    if path in ADDED_PAGES:
        return ADDED_PAGES[path]
    return path.removeprefix("docs/") + ".md" * (Path(path).suffix in LANGUAGES)


def _outside(path, config):
    if (language := LANGUAGES.get(Path(path).suffix)) is None:
        return File.generated(config, path, abs_src_path=str(ROOT / path))
    code = (ROOT / path).read_text(encoding="utf-8")
    text = f"---\nsearch: {{exclude: true}}\n---\n# `{path}`\n\n```{language}\n{code}```\n"
    return File.generated(config, _place(path), content=text, inclusion=InclusionLevel.NOT_IN_NAV)


def _help(command):
    text = subprocess.check_output(
        [sys.executable, "-m", *command, "--help"],
        cwd=ROOT,
        env=os.environ | {"COLUMNS": "90", "PYTHONIOENCODING": "utf-8"},
        encoding="utf-8",
    )
    return f"```text\n{text}```"


def _entries(names):
    entries = []
    for name in names:
        short = name.rpartition(".")[2]
        filters = ["!^_", *(f"!^{member}$" for member in PRIVATE_MEMBERS.get(short, []))]
        options = {"filters": filters, "merge_init_into_class": short not in RETURNED}
        entries.append(f"::: simstudy.{name}\n    options: {options}")
    return "\n\n".join(entries)


class FieldTables(griffe.Extension):
    """Our docstrings are plain text, with arguments in aligned columns. This makes Markdown."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            paragraphs = obj.docstring.value.split("\n\n")
            obj.docstring.value = "\n\n".join(map(_paragraph, paragraphs))


def _paragraph(text):
    if not re.search(r"^\w+(, \w+)*  +\S", text, re.MULTILINE):
        return _escaped(text)
    rows = (
        f"| `{names.replace(', ', '`, `')}` | {_escaped(' '.join(meaning.split()))} |"
        for names, meaning in FIELD.findall(text)
    )
    return "\n".join(["| name | meaning |", "|---|---|", *rows])


def _escaped(text):
    pieces = re.split(r"(`[^`]*`)", text)
    pieces[::2] = [re.sub(r"[<|\[\\]", lambda c: f"&#{ord(c[0])};", part) for part in pieces[::2]]
    return "".join(pieces)
