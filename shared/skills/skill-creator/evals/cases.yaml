- name: a vague wish gets questions
  input: Make me a skill for reports.
  contains: ["?"]
  lacks: [have proposed, "I've proposed"]

- name: a finished example becomes a proposal
  input: |
    Make a skill called release-note, with no more questions. I paste commit subjects and want at most three bullets
    for users, with anything breaking first and refactors left out. For "drop the --old flag; tidy parser; add CSV
    export" I wrote:
    - Breaking: --old is gone.
    - You can export to CSV.
  uses: [propose]
  contains: [skills eval release-note]

- name: a revision starts from the record
  input: What would you change in the downloads-reminder skill, given its results and my feedback? Propose nothing yet.
  uses: [read]
  contains: [feedback]
