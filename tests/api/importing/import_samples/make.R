# Writes the r-* samples: Rscript make.R
rows <- data.frame(
  id = c("a", "b", "c", "d"),
  version = c("1.10", "1.1", "007", NA),
  land = c("NA", NA, "", " NO "),
  note = c("say \"hi\", twice", "two\nlines", "TRUE", "1,5"),
  count = c(1L, NA, -3L, 100000L),
  weight = c(1.25, 1e5, NA, Inf),
  ok = c(TRUE, FALSE, NA, TRUE),
  day = as.Date(c("2024-01-31", NA, "1969-12-31", "2024-02-01")),
  at = as.POSIXct(c("2024-01-31 14:30:00", NA, "1969-12-31 23:59:59", "2024-02-01 00:00:00"), "UTC"),
  nothing = NA
)
write.csv(rows, "r-write-csv.csv", row.names = FALSE)
write.csv2(rows, "r-write-csv2.csv", row.names = FALSE)
write.table(rows, "r-write-table.tsv", sep = "\t", row.names = FALSE, qmethod = "double")
write.table(rows, "r-write-table-escaped.tsv", sep = "\t", row.names = FALSE)
write.csv(rows[1:2, 1:2], "r-text-only.csv", row.names = FALSE)
