"""Stop words by language. They are indexed like any other, and rankers give them little weight."""

_LISTS = {
    "english": """a about after all also am an and any are as at be because been before being between both
        but by can could did do does doing during each for from had has have having he her here him his how
        i if in into is it its me might more most must my no nor not of on or other our s shall she should
        so some such t than that the their them then there these they this those through to too until very
        was we were what when where whether which while who whom whose why will with would you your""",
    "french": """à au aux avec c ce ces d dans de des du elle en est et il ils j je l la le les leur lui ma
        mais me mes n ne nous on ou par pas pour qu que qui s sa se ses son sont sur tu un une vous y""",
    "german": """als am an auch auf aus bei das dass dem den der des die du ein eine einem einen einer eines
        er es für hat ich im in ist mit nach nicht oder sich sie sind und vom von war was wie wir zu zum
        zur""",
    "spanish": """a al como con de del el ella en es esta este ha la las le lo los más me no o para pero por
        que se si sin son su sus un una y""",
    "italian": """a ai al alla che ci come con da dal dei del della di e è gli ha i il in l la le lo ma nel
        nella non o per più se si sono su un una uno""",
    "portuguese": """a ao as com como da das de do dos e é ela ele em mais mas na não nas no nos o os ou
        para por que se seu sua um uma""",
    "dutch": """aan als bij dan dat de die dit een en er het hij ik in is je maar met naar niet of om ook op
        te uit van voor was wat ze zijn""",
    "russian": """а бы в вы да для до же за и из или к как мы на не но о он она они от по с так то у что это
        я""",
}

STOP_WORDS = {language: frozenset(words.split()) for language, words in _LISTS.items()}
