# Makes a table of R's own data on 1,000 earthquakes near Fiji, with the magnitude last.
table <- with(quakes, data.frame(lat, long, log_depth = log(depth), log_stations = log(stations), mag))
dir.create("data", showWarnings = FALSE)
write.csv(table, "data/quakes.csv", row.names = FALSE)
cat(R.version.string, "wrote", nrow(table), "rows\n")
