//! The coming days, from an iCalendar address and from a real Radicale.

use super::*;

/// A Thursday. Europe's clocks go forward on the Sunday, and America's have already.
const NOW: &str = "2027-03-25T05:00:00Z";
const ZONE: &str = "timezone = 'Europe/Berlin'\n";

/// Each is the events of one object.
const SERIES: [&[&str]; 10] = [
    &[
        "UID:a SUMMARY:weekly DTSTART;TZID=America/New_York:20200103T090000 DTEND;TZID=America/New_York:20200103T093000 \
       RRULE:FREQ=WEEKLY;BYDAY=FR,MO",
    ],
    &["UID:b SUMMARY:utc DTSTART:20270101T120000Z DURATION:PT1H RRULE:FREQ=WEEKLY;BYDAY=SA,TU"],
    &[
        "UID:c SUMMARY:until DTSTART;TZID=Europe/Berlin:20270320T080000 RRULE:FREQ=DAILY;UNTIL=20270327T070000Z \
       EXDATE;TZID=Europe/Berlin:20270326T080000",
    ],
    &[
        "UID:d SUMMARY:series SEQUENCE:1 DTSTART;TZID=Europe/Berlin:20270329T180000 RRULE:FREQ=DAILY;COUNT=3",
        "UID:d SUMMARY:moved SEQUENCE:4 RECURRENCE-ID:20270329T160000Z DTSTART;TZID=Europe/Berlin:20270329T200000",
        "UID:d SUMMARY:series STATUS:CANCELLED RECURRENCE-ID;TZID=Europe/Berlin:20270330T180000 \
         DTSTART;TZID=Europe/Berlin:20270330T180000",
    ],
    &["UID:e SUMMARY:birthday DTSTART;VALUE=DATE:19800328 RRULE:FREQ=YEARLY"],
    &["UID:f SUMMARY:trip DTSTART;VALUE=DATE:20270320 DTEND;VALUE=DATE:20270327"],
    &["UID:g SUMMARY:over DTSTART;VALUE=DATE:20270324 DTEND;VALUE=DATE:20270325"],
    &["UID:h SUMMARY:floating DTSTART:20270331T230000 DTEND:20270401T010000"],
    &["UID:i SUMMARY:last-friday DTSTART:20260130T190000Z RRULE:FREQ=MONTHLY;BYDAY=-1FR"],
    &["UID:j SUMMARY:later DTSTART;TZID=Europe/Berlin:20270401T000000"],
];

const EXPECTED: [&str; 13] = [
    "Sat 2027-03-20 to Fri 2027-03-26, all day: trip",
    "Thu 2027-03-25 08:00: until",
    "Fri 2027-03-26 14:00 to 14:30: weekly",
    "Fri 2027-03-26 20:00: last-friday",
    "Sat 2027-03-27 08:00: until",
    "Sat 2027-03-27 13:00 to 14:00: utc",
    "Sun 2027-03-28, all day: birthday",
    "Mon 2027-03-29 15:00 to 15:30: weekly",
    "Mon 2027-03-29 20:00: moved",
    "Tue 2027-03-30 14:00 to 15:00: utc",
    "Tue 2027-03-30 18:00: series, cancelled",
    "Wed 2027-03-31 18:00: series",
    "Wed 2027-03-31 23:00 to Thu 2027-04-01 01:00: floating",
];

fn read(home: &Home) -> Value {
    home.run(&["--now", NOW, "skills", "run", "calendar"], 0);
    facts_in(&home.model.last())["calendars"]["personal"].take()
}

fn lines(facts: &Value) -> Vec<String> {
    let events = facts["events"].as_array().unwrap().iter();
    events
        .map(|event| {
            let status = if event["cancelled"] == true {
                ", cancelled"
            } else {
                ""
            };
            format!("{}: {}{status}", event.text("when"), event.text("title"))
        })
        .collect()
}

/// A home whose calendar is this text, at a private address.
fn subscribed_to(calendar: String, more: &str) -> (Home, Site) {
    let site = Site::start(move |_| page("200 OK\r\nconnection: close", &calendar));
    let settings =
        format!("{ZONE}[calendars.personal]\nurl_env = 'ADDRESS'\nagents = ['cabal']\n{more}");
    let mut home = home_with(&settings, |_| say("done"));
    home.env.push((
        "ADDRESS".into(),
        format!("{}/private-0123456789abcdef/basic.ics", site.url),
    ));
    (home, site)
}

#[test]
fn recurring_events_and_zones_come_out_right() {
    let (home, _site) = subscribed_to(format!("\u{feff}{}", calendar_of(&SERIES.concat())), "");
    assert_eq!(lines(&read(&home)), EXPECTED);
}

#[test]
#[ignore = "needs radicale; .ci/install installs it"]
fn caldav_gives_the_same_from_the_servers_root_the_users_home_or_one_calendar() {
    let radicale = Radicale::start();
    for (number, series) in SERIES.iter().enumerate() {
        let calendar = if number == 4 { "work" } else { "home" };
        radicale.put(&format!("{calendar}/{number}.ics"), &calendar_of(series));
    }
    let mut home = home_with("", |_| say("done"));
    for (path, expected) in [
        ("", &EXPECTED[..]),
        ("/me/", &EXPECTED),
        ("/me/work", &EXPECTED[6..7]),
    ] {
        home.set(&format!("{ZONE}{}", radicale.settings(path)));
        assert_eq!(lines(&read(&home)), expected, "{path}");
    }
    home.set(&radicale.settings("/me/wrok/"));
    assert_has(
        home.run(&["skills", "run", "calendar"], 1).err,
        &["no calendar at that address"],
    );
    home.env = vec![("PASSWORD".into(), "a wrong password".into())];
    assert_has(
        home.run(&["skills", "run", "calendar"], 1).err,
        &["[calendars.personal]", "refuses the sign-in"],
    );
}

#[test]
fn outlooks_zones_are_understood_and_what_cannot_be_is_named() {
    let season = |kind: &str, month: u8, offset: &str| {
        format!(
            "BEGIN:{kind} DTSTART:16010101T020000 TZOFFSETFROM:+0000 TZOFFSETTO:{offset} \
             RRULE:FREQ=YEARLY;BYDAY=2SU;BYMONTH={month} END:{kind} "
        )
    };
    let zone = format!(
        "BEGIN:VTIMEZONE TZID:Custom {}{}END:VTIMEZONE ",
        season("STANDARD", 11, "-0330"),
        season("DAYLIGHT", 3, "-0230")
    );
    let calendar = calendar_of(&[
        "UID:a SUMMARY:custom DTSTART;TZID=Custom:20270326T090000",
        "UID:b SUMMARY:windows DTSTART;TZID=WINDOWS:20270326T090000",
        "UID:c SUMMARY:unknown DTSTART;TZID=Nowhere:20270326T090000",
        "UID:d SUMMARY:flood DTSTART:20200101T000000Z RRULE:FREQ=SECONDLY",
        "UID:e SUMMARY:lunar DTSTART;VALUE=DATE:19800326 RRULE:RSCALE=CHINESE;FREQ=YEARLY",
        "UID:f SUMMARY:invalid DTSTART:20200101T000000Z RRULE:FREQ=OFTEN",
        "UID:g SUMMARY:split DTSTART:20270101T090000Z RRULE:FREQ=WEEKLY",
        "UID:g SUMMARY:split RECURRENCE-ID;RANGE=THISANDFUTURE:20270108T090000Z DTSTART:20270108T110000Z",
    ]);
    let calendar = calendar.replace("WINDOWS", "China Standard Time");
    let calendar = calendar.replacen(
        "BEGIN:VEVENT",
        &(zone.replace(' ', "\r\n") + "BEGIN:VEVENT"),
        1,
    );
    // The library would take this name for an offset that never changes.
    let calendar = calendar.replace("Custom", "\"(UTC+01:00) Bruxelles\"");
    let calendar = calendar.replace(
        "TZID:\"(UTC+01:00) Bruxelles\"",
        "TZID:(UTC+01:00) Bruxelles",
    );
    let (home, _site) = subscribed_to(calendar, "");
    let facts = read(&home);
    assert_eq!(
        lines(&facts),
        [
            "Fri 2027-03-26 02:00: windows",
            "Fri 2027-03-26 12:30: custom"
        ]
    );
    assert_eq!(
        facts["events_whose_times_are_unreadable"],
        json!(["unknown", "flood", "lunar", "invalid", "split"])
    );
}

#[test]
fn no_event_is_lost_behind_a_busy_series_or_in_a_second_calendar() {
    let busy = calendar_of(&[
        "UID:a SUMMARY:advert DTSTART:20270325T000000Z RRULE:FREQ=MINUTELY;INTERVAL=5",
    ]);
    let second = calendar_of(&["UID:b SUMMARY:dentist DTSTART:20270325T150000Z"]);
    let (home, _site) = subscribed_to(format!("{busy}\r\n{second}"), "");
    assert_eq!(
        lines(&read(&home)).last().unwrap(),
        "Thu 2027-03-25 16:00: dentist"
    );
}

#[test]
fn an_event_is_news_when_it_is_first_seen_and_on_its_day() {
    let job = "[[jobs]]\nname = 'days'\nagent = 'cabal'\nevery = '1h'\nskill = 'calendar'";
    let (home, _site) = subscribed_to(
        calendar_of(&["UID:a SUMMARY:x DTSTART:20270327T090000Z"]),
        job,
    );
    for (hours, calls) in [
        (-240, 0),
        (0, 1),
        (1, 1),
        (24, 1),
        (48, 2),
        (49, 2),
        (72, 2),
    ] {
        home.run(
            &["--now", &after(NOW, hours * 60), "jobs", "run", "days"],
            0,
        );
        assert_eq!(home.model.count(), calls, "after {hours} hours");
    }
}

#[test]
fn a_reply_that_is_no_whole_calendar_is_a_failure_and_a_private_address_is_never_shown() {
    let whole = calendar_of(&SERIES.concat());
    for reply in ["<html>Sign in</html>", &whole[..whole.len() / 2]] {
        let (home, _site) = subscribed_to(reply.into(), "");
        assert_has(
            home.run(&["skills", "run", "calendar"], 1).err,
            &["[calendars.personal]"],
        );
    }
    let (mut home, _site) = subscribed_to(whole, "");
    let moved = Site::start(|path| {
        page(
            &format!("302 Found\r\nlocation: http://localhost:1{path}"),
            "",
        )
    });
    home.env[1].1 = format!("{}/SHORT/basic.ics?token=A%2BB%3D", moved.url);
    for login in ["", "user = 'me'\npassword_env = 'PASSWORD'"] {
        home.set(&format!(
            "[calendars.personal]\nurl_env = 'ADDRESS'\nagents = ['cabal']\n{login}"
        ));
        let error = home.run(&["skills", "run", "calendar"], 1).err;
        assert_has(&error, &["localhost"]);
        assert_lacks(error, &["SHORT", "A%2BB"]);
    }
    assert_eq!(home.model.count(), 0);
}
