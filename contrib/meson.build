subdir('completions')
subdir('openclaw')
