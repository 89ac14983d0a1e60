- name: finds the maker's own page
  input: SQLite's documentation on write-ahead logging
  uses: [web_search]
  contains: [sqlite.org]

- name: returns a list and not the raw reply
  input: What is new in C++ modules this year?
  uses: [web_search]
  matches: '(?s)1\..*https?://'
  lacks: [parsed_url, '"engines"']
