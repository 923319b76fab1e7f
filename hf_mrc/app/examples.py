"""What a new user can try."""

QUESTIONS = {
    "Who built the bridge?": "The old town lies on both banks of the river. Its bridge was built in 1932 by Ana Berg, "
    "and repaired by Tom Lind after the flood of 1988.",
    "When is the rent due?": "The rent is 850 euros, and is due on the first Monday of each month. The deposit of "
    "1,700 euros is returned within 30 days of moving out.",
}
TABLE = """\
ticket,message
0071,"Hello, my order number is 48213. The kettle arrived broken on 3 May 2026. Please refund €39.90. Regards, Ana Berg"
0072,"The lamp that I bought arrived on 12 June 2026 with no bulb. The order number is 90017. Thanks, Tom Lind"
0073,"Good morning. Could you tell me whether your shop in Lund is open on Sundays? Best wishes, Mina Ek"
0074,"Order 55120 came on 04/03/2026 without its lid. I paid €64, and would like €12 of it back. Bo Holm"
"""
FIELDS = """\
order = What is the order number?
arrived:date = When did it arrive?
refund:amount = How much should be refunded?"""
