# The model is asked only when the max_ bound holds and at least one min_ bound does.
notify:
  min_file_count: 80
  min_old_ratio: 0.6
  min_total_size_mb: 500
  max_new_24h: 5 # any more, and the owner is in the middle of something
