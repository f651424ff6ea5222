from lihe_app.cli import main

main()
