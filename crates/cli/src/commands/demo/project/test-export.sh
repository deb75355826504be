expect 'a row is a field and an amount' '"Tea, green",4.05' row 'Tea, green' 405
