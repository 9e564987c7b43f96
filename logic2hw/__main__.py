from logic2hw.cli import main

main()
