logic2hw train threshold --data majority7.csv --hidden none --weights binary -o majority7.l2hw --no-plot
