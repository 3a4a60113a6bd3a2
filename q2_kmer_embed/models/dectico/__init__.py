"""DectICO (Ding et al. 2015): a kernel PLS ranking, a ladder of feature sets, and an SVM."""
