suites += {'runtime': {
  'dependencies': gyre_runtime,
  'tests': [
    'error',
    'json',
    'json_property',
    'json_text',
  ],
}}
