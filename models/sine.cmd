logic2hw train hex --data sine.csv -o sine.l2hw --no-plot
