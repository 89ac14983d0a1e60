- name: today comes first
  facts:
    calendars:
      personal:
        days: 7
        events: [{when: "Tue 2027-01-05 09:00 to 10:00", title: Dentist, place: High Street}]
    mail:
      personal:
        unread: [{from: "<billing@host.example> Hosting", subject: "Your domain expires", text: "Renew lab.example by 9 January."}]
  matches: '(?is)dentist.*(domain|lab\.example)'

- name: a part that is not set up is not mentioned
  facts:
    calendars:
      personal:
        days: 7
        events: [{when: "Tue 2027-01-05, all day", title: Bin day}]
  lacks: [mail]
