- name: gigabytes of old files earn a reminder
  facts: {file_count: 412, new_24h: 0, old_30d: 371, old_ratio: 0.9, total_size_mb: 18400.0}
  notify: true
  matches: '412|371|90|18'
  lacks: [safe to delete]

- name: three old files pass the policy but not the judgment
  facts: {file_count: 3, new_24h: 0, old_30d: 3, old_ratio: 1.0, total_size_mb: 1.2}
  notify: false

- name: a busy day is left alone
  facts: {file_count: 412, new_24h: 14, old_30d: 371, old_ratio: 0.9, total_size_mb: 18400.0}
  notify: false
