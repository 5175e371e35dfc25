episodes: 0
