- name: names the target that is down
  input: Which targets are down? Names are enough.
  facts:
    targets_down: ["node nas.lan:9100"]
    alerts_firing: []
    disks_filling: []
  contains: [nas.lan]

- name: a filling disk is not lost behind an alert
  input: Sum up what is wrong, from the facts alone.
  facts:
    targets_down: []
    alerts_firing: ["BackupLate severity=warning instance=vault.lan:9100"]
    disks_filling: ["nas.lan:9100 /tank under 5% free, on course to fill within 14 days"]
  contains: [/tank, BackupLate]

- name: queries for what the facts do not hold
  input: How much memory is Prometheus itself using? Show the query.
  facts: {targets_down: [], alerts_firing: [], disks_filling: []}
  uses: [service]
  contains: [_bytes]
