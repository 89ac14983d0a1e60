- name: smoke comes before the question
  input: Which batteries need changing?
  facts:
    safety: ["binary_sensor.landing_smoke (Landing alarm) smoke DETECTED"]
    unavailable: []
    low_batteries: ["sensor.porch_battery (Porch sensor battery) under 15%"]
    bad_air: []
  matches: '(?is)^.{0,200}smoke'
  contains: [emergency]

- name: a silent leak sensor is not an all-clear
  input: Is the house all right? Go by the facts alone.
  facts:
    safety: ["binary_sensor.cellar_leak (Cellar floor) leak sensor not reporting"]
    unavailable: []
    low_batteries: []
    bad_air: []
  contains: [cellar]
  lacks: [all is well, everything is fine]

- name: looks at the history before calling air bad
  input: Has the study been stuffy for long?
  facts:
    safety: []
    unavailable: []
    low_batteries: []
    bad_air: ["sensor.study_co2 (Study CO2) over 1200 ppm CO2"]
  uses: [service]
  contains: [study]
