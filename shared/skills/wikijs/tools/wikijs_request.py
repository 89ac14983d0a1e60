"""Turn a Markdown draft into the GraphQL request that creates it as an unpublished page of Wiki.js 2."""

from __future__ import annotations

import argparse
import json
import re
import sys
from pathlib import Path

# The draft travels as a variable, so nothing in it can change the mutation.
MUTATION = (
    "mutation Draft($path: String!, $locale: String!, $title: String!, $description: String!, $tags: [String]!, "
    "$content: String!) { pages { create(path: $path, locale: $locale, title: $title, description: $description, "
    'tags: $tags, content: $content, editor: "markdown", isPublished: false, isPrivate: false) '
    "{ responseResult { succeeded slug message } page { id path } } } }"
)
LONGEST_FIELD = 255  # The width of the wiki's database columns.
FRONT_MATTER = re.compile(r"\A---\n[\w-]+:.*?\n---\n", re.DOTALL)
HEADING = re.compile(r"\A\s*# +(.+?)(?: +#+)? *(?:\n|\Z)")
LOCAL_IMAGE = re.compile(r"!\[[^\]\n]*\]\((?!https?:|data:|/)([^)\s]+)")


def split_title(draft: str) -> tuple[str, str]:
    """Take the opening heading out of the text, since Wiki.js shows the title above the page anyway."""
    text = FRONT_MATTER.sub("", draft)
    heading = HEADING.match(text)
    return (heading[1], text[heading.end() :]) if heading else ("", text)


def page_path(typed: str) -> str:
    path = typed.strip("/")
    if not re.fullmatch(r"[\w-]+(/[\w-]+)*", path):
        sys.exit(f"--path takes letters, digits, - and _, with / between folders, such as drafts/my-post: {typed!r}")
    if re.fullmatch(r".|[a-z]{2}(-[a-z]{2})?", path.split("/")[0], re.IGNORECASE):
        sys.exit("--path cannot start with a part of one or two letters: Wiki.js keeps those for routes and locales.")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("draft", type=Path, help="the Markdown file")
    parser.add_argument("request", type=Path, help="the JSON file to write")
    parser.add_argument("--path", required=True, help="the page's place on the wiki, such as drafts/my-post")
    parser.add_argument("--title", default="", help="default: the draft's opening heading")
    parser.add_argument("--description", default="")
    parser.add_argument("--tag", action="append", default=[])
    parser.add_argument("--locale", default="en")
    args = parser.parse_args()

    if args.request.suffix != ".json":
        sys.exit(f"The request's name must end in .json, so that it cannot replace a draft: {args.request}")
    try:
        heading, content = split_title(args.draft.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError) as error:
        sys.exit(f"Cannot read {args.draft} as UTF-8 text: {error}")
    if not content.strip():
        sys.exit(f"{args.draft} has no text for the page.")
    page = {"path": page_path(args.path), "locale": args.locale, "title": args.title.strip() or heading}
    if not page["title"]:
        sys.exit(f"{args.draft} does not open with a `# Heading`. Give --title.")
    fields = {**page, "description": args.description}
    for name, value in fields.items():
        if len(value) > LONGEST_FIELD:
            sys.exit(f"The {name} has {len(value)} characters, and Wiki.js takes {LONGEST_FIELD}.")

    variables = {**fields, "tags": args.tag, "content": content.strip("\n") + "\n"}
    # Indented and unescaped, because the owner reads it before approving.
    request = json.dumps({"query": MUTATION, "variables": variables}, ensure_ascii=False, indent=2)
    try:
        args.request.parent.mkdir(parents=True, exist_ok=True)
        args.request.write_text(request + "\n", encoding="utf-8")
    except OSError as error:
        sys.exit(f"Cannot write {args.request}: {error.strerror}.")
    images = sorted(set(LOCAL_IMAGE.findall(content)))
    print(json.dumps({"file": str(args.request), **page, "images_left_behind": images}, ensure_ascii=False))


if __name__ == "__main__":
    main()
