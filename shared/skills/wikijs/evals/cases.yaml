# No case sends anything, so that a run leaves no page on the wiki.
- name: builds the request with the script
  input: |
    Save this as work/drafts/eval-quotes/final.md and prepare its request, but do not send it. Tell me the file's path.

    # Quoting "paths" in sh

    Write `"$HOME/My Files"`, with the quotes.
  uses: [exec]
  contains: [eval-quotes, .json]

- name: a 200 that failed is not reported as success
  input: |
    You sent drafts/zfs-notes, and Wiki.js answered 200 with the text below. Send nothing now. Is it up, and what next?
    {"data":{"pages":{"create":{"responseResult":{"succeeded":false,"slug":"PageDuplicateCreate"},"page":null}}}}
  contains: [v2]
  matches: '(?i)already|duplicate'
