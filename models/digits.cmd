logic2hw train gates --data digits.csv --layers 200,200 --epochs 20 --noise 0 -o digits.l2hw --no-plot
