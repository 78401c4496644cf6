subdir('openclaw')
