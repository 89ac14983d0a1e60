- name: an overlap is pointed out
  input: What is on Tuesday?
  facts:
    calendars:
      personal:
        days: 7
        events:
          - {when: "Tue 2027-01-05 09:00 to 10:00", title: Dentist}
          - {when: "Tue 2027-01-05 09:30 to 10:30", title: Boiler service}
  matches: '(?i)overlap|clash|conflict'

- name: a day beyond the window is not called free
  input: Am I free in three months?
  facts:
    calendars:
      personal: {days: 7, events: []}
  matches: '(?i)7 days|seven days|week'
