logic2hw train hex --data step.csv -o step.l2hw --no-plot
