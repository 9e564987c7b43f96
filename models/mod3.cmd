logic2hw train threshold --data mod3.csv -o mod3.l2hw --no-plot
