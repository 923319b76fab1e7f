"""From files and datasets to examples with the columns of SQuAD on the Hub."""
