logic2hw train hex --data line.csv -o line.l2hw --no-plot
