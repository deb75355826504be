expect 'plain text stays' Tea field Tea
expect 'a comma is quoted' '"Tea, green"' field 'Tea, green'
