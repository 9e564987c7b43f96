logic2hw train mlp --data circle.csv -o circle.l2hw --no-plot
